#include "platform/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>

#include "platform/cgroups.hpp"
#include "support/wording.hpp"

namespace stanpede {
namespace {

// Filling a block of this size takes a thousand times as long as checking for room.
constexpr double kLargeBlock = 64e6;

// From a line such as "VmSize: 1024 kB".
double bytes_in(const char* path, std::string_view field) {
  std::ifstream words(path);
  double kilobytes = 0;
  for (std::string word; words >> word;) {
    if (word == field && words >> kilobytes) break;
  }
  return 1024 * kilobytes;
}

double own_bytes(std::string_view field) { return bytes_in("/proc/self/status", field); }

struct Limit {
  double allowed = HUGE_VAL;
  double used = 0;
  const char* name = "";

  double left() const { return allowed - used; }
  bool operator<(const Limit& other) const { return left() < other.left(); }
};

Limit resource_limit(decltype(RLIMIT_AS) resource, std::string_view used, const char* name) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  return {static_cast<double>(limit.rlim_cur), own_bytes(used), name};
}

Limit commit_limit() {
  static const bool is_strict = std::ifstream("/proc/sys/vm/overcommit_memory").get() == '2';
  if (!is_strict) return {};
  return {bytes_in("/proc/meminfo", "CommitLimit:"), bytes_in("/proc/meminfo", "Committed_AS:"),
          "the machine's commit limit"};
}

Limit limit_on_mapping() {
  return std::min({resource_limit(RLIMIT_AS, "VmSize:", "`ulimit -v`"),
                   resource_limit(RLIMIT_DATA, "VmData:", "`ulimit -d`"), commit_limit()});
}

struct sysinfo machine() {
  struct sysinfo facts{};
  sysinfo(&facts);
  return facts;
}

Limit limit_on_filling() {
  const double swap = static_cast<double>(machine().totalswap) * machine().mem_unit;
  return {memory_limit() + swap, own_bytes("RssAnon:") + own_bytes("VmSwap:"),
          memory_limit() == own_quotas().memory ? "the job's quota" : "this machine"};
}

std::string describe_shortage(const std::bad_alloc& failure) {
  const Limit limit = std::min(limit_on_mapping(), limit_on_filling());
  const auto* sized = dynamic_cast<const AllocationFailure*>(&failure);
  return fmt::format("{} is wanted, and {} allows {} in all",
                     sized != nullptr ? "another " + describe_bytes(sized->bytes) : "more", limit.name,
                     describe_bytes(limit.allowed));
}

}  // namespace

double memory_limit() {
  return std::min(static_cast<double>(machine().totalram) * machine().mem_unit, own_quotas().memory);
}

double address_space_left() { return limit_on_mapping().left(); }

void check_room_for(double bytes) {
  if (bytes >= kLargeBlock && bytes > limit_on_filling().left()) throw AllocationFailure(bytes);
}

OutOfMemory::OutOfMemory(const std::bad_alloc& failure, std::string_view purpose, std::string_view advice)
    : InputError(fmt::format("there is not enough memory for {}: {}\n{}", purpose, describe_shortage(failure),
                             advice)) {}

OutOfMemory::OutOfMemory(const std::bad_alloc& failure)
    : OutOfMemory(failure, "this model and its data",
                  "Check the sizes in the program, or use fewer chains, threads or draws.") {}

}  // namespace stanpede
