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

// A large copy gets huge pages too, since faulting small ones in takes longer than the copying.
std::vector<double> copy_of(std::span<const double> values);

// In bytes.
size_t physical_memory();

}  // namespace stanpede
