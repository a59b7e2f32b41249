#include "platform/threads.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <new>
#include <span>
#include <utility>

#include "platform/deep_stack.hpp"
#include "platform/interrupt.hpp"
#include "platform/memory.hpp"
#include "platform/system.hpp"

namespace stanpede {
namespace {

// Address space only: a page is not taken until it is touched.
constexpr double kWantedStack = 512 << 20;
constexpr double kLeastStack = 8 << 20;

// Of rationed address space.
constexpr double kShareForStacks = 0.25;
constexpr double kShareForArenas = 0.0625;
constexpr int kLaterThreads = 3;  // for which a group of threads leaves stacks like its own

std::atomic<int64_t> bytes_in_stacks = 0;
thread_local std::span<const std::byte> known_stack;
thread_local bool has_own_stack = false;  // from Thread::start

// 0 if there is no room for one.
size_t stack_for(int count) {
  const double left = address_space_left();
  if (std::isfinite(left)) os::limit_arenas(kShareForArenas * left);
  const auto taken = static_cast<double>(bytes_in_stacks);
  const double spare = (kShareForStacks * (left + taken)) - taken;
  if (spare < kLeastStack) return 0;
  const double share = count == Thread::kShallow ? 0 : spare / (count + kLaterThreads);
  return static_cast<size_t>(std::clamp(share, kLeastStack, kWantedStack));
}

// `most` is for a stack that is mapped only as it grows.
std::span<const std::byte> find_stack(double most) {
  const std::span<const std::byte> stack = os::thread_stack();
  return stack.last(std::min(stack.size(), static_cast<size_t>(most)));
}

std::span<const std::byte> own_stack() {
  if (known_stack.empty()) {
    known_stack = find_stack(has_own_stack ? kWantedStack
                                           : std::min(kWantedStack, kShareForStacks * address_space_left()));
  }
  return known_stack;
}

}  // namespace

struct Thread::State {
  std::function<void()> work;
  size_t stack_size;
  os::ThreadHandle handle = 0;
};

Thread Thread::start(int count, std::function<void()> work) try {
  const size_t stack_size = stack_for(count);
  if (stack_size == 0) return {};
  auto run = [work = std::move(work), interrupt = Interrupt::current()] {
    const InterruptScope scope(interrupt);
    has_own_stack = true;
    work();
  };
  auto state = std::make_unique<State>(State{std::move(run), stack_size});
  state->handle = os::start_thread(stack_size, state->work);
  Thread thread;
  if (state->handle != 0) {
    bytes_in_stacks += static_cast<int64_t>(stack_size);
    thread.state_.reset(state.release());
  }
  return thread;
} catch (const std::bad_alloc&) {
  return {};
}

void Thread::abandon() { os::detach_thread(state_.release()->handle); }

void Thread::Join::operator()(State* state) const {
  const std::unique_ptr<State> owned(state);
  os::join_thread(state->handle);
  bytes_in_stacks -= static_cast<int64_t>(state->stack_size);
}

bool is_own_thread() { return has_own_stack; }

std::span<const std::byte> exchange_known_stack(std::span<const std::byte> stack) {
  return std::exchange(known_stack, stack);
}

const std::byte* stack_floor() { return own_stack().data(); }

// A coroutine runs on a stack that the system does not know of, and of which none can be counted on.
size_t stack_left() {
  const std::span<const std::byte> stack = own_stack();
  const uintptr_t left =
      reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - reinterpret_cast<uintptr_t>(stack.data());
  return left < stack.size() ? left : 0;
}

}  // namespace stanpede
