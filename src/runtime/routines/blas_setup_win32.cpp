// On Windows OpenBLAS is a library beside ours, which is loaded when it is first called.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "platform/programs.hpp"
#include "platform/shared_library.hpp"

namespace stanpede::runtime::routines {
namespace {

// Chains have the threads, and one thread keeps the rounding repeatable. OpenBLAS starts its pool as it is
// loaded.
SharedLibrary load_with_one_thread() {
  constexpr const char* kThreads = "OPENBLAS_NUM_THREADS";
  const std::string users = environment(kThreads);
  _putenv_s(kThreads, "1");
  SharedLibrary library = SharedLibrary::open_own("stanpede-openblas.dll");
  _putenv_s(kThreads, users.c_str());  // for the host's own OpenBLAS
  return library;
}

// The linker's record of a library that is loaded late. Each place counts from the start of our own.
struct DelayedLibrary {
  uint32_t attributes, file_name, handle, addresses, names;
};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char __ImageBase[];

// The linker sends the first call of each function here.
extern "C" void* __delayLoadHelper2(const DelayedLibrary* delayed, void** address) {
  static const SharedLibrary library = load_with_one_thread();
  constexpr int kHint = 2;  // bytes ahead of a name
  const ptrdiff_t index = address - reinterpret_cast<void* const*>(__ImageBase + delayed->addresses);
  const uint64_t name = reinterpret_cast<const uint64_t*>(__ImageBase + delayed->names)[index];
  void* function = nullptr;
  library.bind(function, __ImageBase + name + kHint);
  return *address = function;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace stanpede::runtime::routines
