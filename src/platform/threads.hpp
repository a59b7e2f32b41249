// The one way to start a thread; work is shared by a ThreadPool. Its stack is deep enough for the compiler,
// and for a Stan program's own recursion, unless address space is rationed.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace stanpede {

// The cores that this process may use: its affinity and its container's quota count.
int available_cores();

// A running thread, or none. Its end is waited for when this is destroyed or assigned to.
class Thread {
 public:
  // For work that needs no more than the usual stack.
  static constexpr int kShallow = 1 << 20;

  Thread() = default;
  // None if the system has no thread to spare, or little address space: every caller must manage without.
  // Where that is rationed, the stack is sized for `count` threads like this one. `work` must not throw.
  static Thread start(int count, std::function<void()> work);

  explicit operator bool() const { return state_ != nullptr; }
  // For a thread that will never end.
  void abandon();

 private:
  struct State;
  struct Join {
    void operator()(State* state) const;
  };
  std::unique_ptr<State, Join> state_;
};

bool is_main_thread();

// The lowest address to which the calling thread's stack may grow.
const std::byte* stack_floor();

// Of that stack, in bytes.
size_t stack_left();

}  // namespace stanpede
