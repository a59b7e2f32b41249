// std::call_once passes its function through two thread-local variables. MinGW's libstdc++ holds them in
// GCC's slow emulation of such variables, where clang's code does not look. These take their place.
#include <mutex>

// NOLINTBEGIN
namespace std {
__thread void* __once_callable;
__thread void (*__once_call)();
extern "C" void __once_proxy() { __once_call(); }
}  // namespace std
// NOLINTEND
