#include "platform/deep_stack.hpp"

#include <exception>

#include "platform/system.hpp"
#include "platform/watch.hpp"

namespace stanpede {

void run_on_deep_stack(const std::function<void()>& work) { is_own_thread() ? work() : run_watched(work); }

bool run_on_spare_stack(const std::function<void()>& work) {
  constexpr size_t kSize = 8 << 20;
  thread_local os::SpareStack spare(kSize);
  thread_local bool is_in_use = false;
  if (is_in_use) return false;
  is_in_use = true;
  std::exception_ptr failure;
  const bool ran = spare.run([&](std::span<const std::byte> stack) {
    const std::span<const std::byte> outer = exchange_known_stack(stack);
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    exchange_known_stack(outer);
  });
  is_in_use = false;
  if (failure) std::rethrow_exception(failure);
  return ran;
}

}  // namespace stanpede
