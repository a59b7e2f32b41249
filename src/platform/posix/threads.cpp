#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <bit>
#include <ctime>
#include <thread>

#include "platform/system.hpp"

namespace stanpede::os {

ThreadHandle start_thread(size_t stack_size, const std::function<void()>& work) {
  const auto run = [](void* argument) noexcept -> void* {
    (*static_cast<const std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  pthread_t handle{};
  const bool started =
      pthread_create(&handle, &attributes, run, const_cast<std::function<void()>*>(&work)) == 0;
  pthread_attr_destroy(&attributes);
  return started ? std::bit_cast<ThreadHandle>(handle) : 0;
}

void join_thread(ThreadHandle thread) { pthread_join(std::bit_cast<pthread_t>(thread), nullptr); }

void detach_thread(ThreadHandle thread) { pthread_detach(std::bit_cast<pthread_t>(thread)); }

void sleep_briefly(std::chrono::microseconds time) { std::this_thread::sleep_for(time); }

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

struct SpareStack::State {
  static constexpr size_t kGuard = 64 << 10;
  static inline thread_local State* entered = nullptr;

  static void enter() { (*entered->work)(entered->memory.subspan(kGuard)); }

  std::span<std::byte> memory;
  const Work* work = nullptr;
  ucontext_t outer{};
  ucontext_t inner{};
};

SpareStack::SpareStack(size_t size) : size_(size), state_(std::make_unique<State>()) {}

SpareStack::~SpareStack() {
  if (!state_->memory.empty()) munmap(state_->memory.data(), size_);
}

bool SpareStack::run(const Work& work) {
  if (state_->memory.empty()) {
    void* const memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) return false;
    mprotect(memory, State::kGuard, PROT_NONE);
    state_->memory = {static_cast<std::byte*>(memory), size_};
  }
  state_->work = &work;
  State::entered = state_.get();
  // Made afresh, so that the work has the caller's mask of signals.
  getcontext(&state_->inner);
  state_->inner.uc_stack = {.ss_sp = state_->memory.data(), .ss_size = size_};
  state_->inner.uc_link = &state_->outer;
  makecontext(&state_->inner, State::enter, 0);
  swapcontext(&state_->outer, &state_->inner);
  return true;
}

}  // namespace stanpede::os
