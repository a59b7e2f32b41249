#include "platform/raw_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "platform/memory.hpp"

namespace stanpede {
namespace {

constexpr size_t kHugePage = 2 << 20;

}  // namespace

RawMemory::RawMemory(size_t size) {
  size_t alignment = size >= kHugePage ? kHugePage : kCacheLine;
  size = round_up(std::max<size_t>(size, 1), alignment);
  check_room_for(static_cast<double>(size));
  bytes_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, size)));
  if (!bytes_) throw AllocationFailure(static_cast<double>(size));
  if (alignment == kHugePage) madvise(data(), size, MADV_HUGEPAGE);
}

void RawMemory::Free::operator()(std::byte* bytes) const { std::free(bytes); }

void advise_huge_pages(void* start, size_t size) {
  if (std::align(kHugePage, kHugePage, start, size)) madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
}

}  // namespace stanpede
