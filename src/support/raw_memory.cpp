#include "support/raw_memory.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/errors.hpp"

namespace stanpede {
namespace {

constexpr size_t kHugePage = 2 << 20;
// An unlimited stack would otherwise let runaway recursion take all of the machine's memory.
constexpr size_t kLargestStack = 256 << 20;

const std::byte* find_stack_floor() {
  pthread_attr_t attributes;
  ensure(pthread_getattr_np(pthread_self(), &attributes) == 0, "a thread's stack has known bounds");
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return static_cast<const std::byte*>(lowest) + (size - std::min(size, kLargestStack));
}

}  // namespace

RawMemory::RawMemory(size_t size) {
  size_t alignment = size >= kHugePage ? kHugePage : kCacheLine;
  size = round_up(std::max<size_t>(size, 1), alignment);
  bytes_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, size)));
  if (!bytes_) {
    throw InputError(
        fmt::format("The model needs another {:.1f} GB of memory, which this machine does not have. "
                    "Check the sizes of its variables.",
                    static_cast<double>(size) / 1e9));
  }
  if (alignment == kHugePage) madvise(data(), size, MADV_HUGEPAGE);
}

std::vector<double> copy_of(std::span<const double> values) {
  std::vector<double> copy;
  copy.reserve(values.size());
  void* start = copy.data();
  size_t size = values.size_bytes();
  if (std::align(kHugePage, kHugePage, start, size)) madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
  copy.assign(values.begin(), values.end());
  return copy;
}

size_t physical_memory() { return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

const std::byte* stack_floor() {
  thread_local const std::byte* floor = find_stack_floor();
  return floor;
}

}  // namespace stanpede
