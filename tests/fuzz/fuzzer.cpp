// libFuzzer's entry. $STANPEDE_FUZZ names the reader.
#include <cstdint>
#include <cstdlib>
#include <new>

#include "fuzz/readers.hpp"

// A small machine, so that a reader which trusts a size in its input is found out at once.
void* operator new(size_t size) {
  constexpr size_t kLargest = 64 << 20;
  void* memory = size > kLargest ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* operator new(size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  static const char* const name = std::getenv("STANPEDE_FUZZ");
  static const auto& read = stanpede::fuzz::readers().at(name == nullptr ? "stan" : name);
  read({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
