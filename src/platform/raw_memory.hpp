// Memory for compiled code to work in.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace stanpede {

inline constexpr size_t kCacheLine = 64;

constexpr size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

// Bytes that start on a cache line, and are not initialised. Large blocks get huge pages where the system has
// them.
class RawMemory {
 public:
  RawMemory() = default;
  // Throws AllocationFailure.
  explicit RawMemory(size_t size);

  std::byte* data() const { return bytes_.get(); }

 private:
  struct Free {
    void operator()(std::byte* bytes) const;
  };
  std::unique_ptr<std::byte, Free> bytes_;
};

// Faulting small pages in takes longer than filling them. It does nothing for a small block, or on Windows.
void advise_huge_pages(void* start, size_t size);

// Like `reserve`, for a vector or a string that may be large.
template <typename Container>
void reserve_huge_pages(Container& container, size_t size) {
  Container larger;
  larger.reserve(size);
  advise_huge_pages(larger.data(), size * sizeof(typename Container::value_type));
  larger.assign(container.begin(), container.end());
  container.swap(larger);
}

inline std::vector<double> copy_of(std::span<const double> values) {
  std::vector<double> copy;
  reserve_huge_pages(copy, values.size());
  copy.assign(values.begin(), values.end());
  return copy;
}

// In bytes.
size_t physical_memory();

}  // namespace stanpede
