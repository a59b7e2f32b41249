#include "platform/memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/raw_memory.hpp"
#include "platform/system.hpp"
#include "support/wording.hpp"

namespace stanpede {
namespace {

// Filling a block of this size takes a thousand times as long as checking for room.
constexpr double kLargeBlock = 64e6;

std::string describe_shortage(const std::bad_alloc& failure) {
  const os::Limit limit = std::min(os::limit_on_mapping(), os::limit_on_filling());
  const auto* sized = dynamic_cast<const AllocationFailure*>(&failure);
  return fmt::format("{} is wanted, and {} allows {} in all",
                     sized != nullptr ? "another " + describe_bytes(sized->bytes) : "more", limit.name,
                     describe_bytes(limit.allowed));
}

}  // namespace

size_t physical_memory() { return static_cast<size_t>(memory_limit()); }

double address_space_left() { return os::limit_on_mapping().left(); }

void check_room_for(double bytes) {
  if (bytes >= kLargeBlock && bytes > os::limit_on_filling().left()) throw AllocationFailure(bytes);
}

OutOfMemory::OutOfMemory(const std::bad_alloc& failure, std::string_view purpose, std::string_view advice)
    : InputError(fmt::format("there is not enough memory for {}: {}\n{}", purpose, describe_shortage(failure),
                             advice)) {}

OutOfMemory::OutOfMemory(const std::bad_alloc& failure)
    : OutOfMemory(failure, "this model and its data",
                  "Check the sizes in the program, or use fewer chains, threads or draws.") {}

}  // namespace stanpede
