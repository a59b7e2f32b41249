#include "platform/threads.hpp"

#include <process.h>

#include <bit>

#include "platform/system.hpp"
#include "platform/windows/api.hpp"
#include "support/stopwatch.hpp"

namespace stanpede {
namespace {

// Windows singles out no thread. Hosts load us from the one on which they handle Ctrl-C.
const DWORD kLoadingThread = GetCurrentThreadId();

// Of the clock by which Windows counts a thread's cycles.
double cycles_per_second() {
  constexpr double kTrialSeconds = 1e-4;
  const Stopwatch trial;
  const uint64_t start = __builtin_ia32_rdtsc();
  while (trial.seconds() < kTrialSeconds) continue;
  return static_cast<double>(__builtin_ia32_rdtsc() - start) / trial.seconds();
}

}  // namespace

bool is_main_thread() { return GetCurrentThreadId() == kLoadingThread; }

namespace os {

// Without the flag, the whole stack would count against the machine's memory.
ThreadHandle start_thread(size_t stack_size, const std::function<void()>& work) {
  const auto run = [](void* argument) noexcept -> unsigned {
    (*static_cast<const std::function<void()>*>(argument))();
    return 0;
  };
  return _beginthreadex(nullptr, stack_size, run, const_cast<std::function<void()>*>(&work),
                        STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
}

void join_thread(ThreadHandle thread) {
  WaitForSingleObject(std::bit_cast<HANDLE>(thread), INFINITE);
  detach_thread(thread);
}

void detach_thread(ThreadHandle thread) { CloseHandle(std::bit_cast<HANDLE>(thread)); }

std::span<const std::byte> thread_stack() {
  constexpr size_t kGuard = 64 << 10;
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  GetCurrentThreadStackLimits(&low, &high);
  return std::span(std::bit_cast<const std::byte*>(low), high - low).subspan(kGuard);
}

uint32_t coarse_milliseconds() { return GetTickCount(); }

// Sleep would wait for the next of 64 ticks a second.
void sleep_briefly(std::chrono::microseconds time) {
  constexpr DWORD kHighResolution = 2;
  const Descriptor timer =
      windows::owning(CreateWaitableTimerExW(nullptr, nullptr, kHighResolution, TIMER_ALL_ACCESS));
  const LARGE_INTEGER due{.QuadPart = -10 * time.count()};
  if (timer && SetWaitableTimer(windows::handle_of(timer), &due, 0, nullptr, nullptr, FALSE)) {
    WaitForSingleObject(windows::handle_of(timer), INFINITE);
  } else {
    Sleep(1);
  }
}

// GetThreadTimes counts in those ticks too. Where cycles are not counted, a thread seems to have a whole
// core.
double thread_seconds() {
  static const double rate = cycles_per_second();
  static const Stopwatch wall;
  ULONG64 cycles = 0;
  return QueryThreadCycleTime(GetCurrentThread(), &cycles) ? static_cast<double>(cycles) / rate
                                                           : wall.seconds();
}

struct SpareStack::State {
  static void WINAPI serve(void* argument) {
    for (const State& own = *static_cast<State*>(argument);; SwitchToFiber(own.outer))
      (*own.work)(thread_stack());
  }

  void* fiber = nullptr;
  void* outer = nullptr;
  const Work* work = nullptr;
};

SpareStack::SpareStack(size_t size) : size_(size), state_(std::make_unique<State>()) {}

SpareStack::~SpareStack() {
  if (state_->fiber != nullptr) DeleteFiber(state_->fiber);
}

bool SpareStack::run(const Work& work) {
  if (state_->fiber == nullptr) state_->fiber = CreateFiberEx(0, size_, 0, State::serve, state_.get());
  if (state_->fiber == nullptr) return false;
  const bool was_fiber = IsThreadAFiber();
  state_->outer = was_fiber ? GetCurrentFiber() : ConvertThreadToFiber(nullptr);
  if (state_->outer == nullptr) return false;
  state_->work = &work;
  SwitchToFiber(state_->fiber);
  if (!was_fiber) ConvertFiberToThread();
  return true;
}

}  // namespace os
}  // namespace stanpede
