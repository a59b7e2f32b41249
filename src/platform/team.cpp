#include "platform/team.hpp"

#include <thread>
#include <utility>

#include "support/stopwatch.hpp"

namespace stanpede {
namespace {

constexpr double kSpinSeconds = 2e-3;

void await_change(const std::atomic<uint32_t>& counter, uint32_t old) {
  for (const Stopwatch spin; counter == old && spin.seconds() < kSpinSeconds;) std::this_thread::yield();
  counter.wait(old);
}

}  // namespace

Team::Team(int size) {
  others_.reserve(size);
  failures_.reserve(size);
  for (int member = 1; member < size; ++member) {
    Thread thread = Thread::start(size, [this, member] { serve(member); });
    if (!thread) break;
    others_.push_back(std::move(thread));
  }
  failures_.resize(others_.size() + 1);
}

Team::~Team() {
  work_ = nullptr;
  ++bursts_;
  bursts_.notify_all();
}

void Team::run(const std::function<void(int)>& work) {
  if (others_.empty()) return work(0);
  work_ = &work;
  interrupt_ = Interrupt::current();
  unfinished_ = others_.size();
  ++bursts_;
  bursts_.notify_all();
  do_share(0);
  for (uint32_t left = unfinished_; left > 0; left = unfinished_) await_change(unfinished_, left);
  std::exception_ptr first;
  for (std::exception_ptr& failure : failures_) {
    if (const std::exception_ptr taken = std::exchange(failure, nullptr); !first) first = taken;
  }
  if (first) std::rethrow_exception(first);
}

void Team::serve(int member) {
  for (uint32_t seen = 0;; ++seen) {
    await_change(bursts_, seen);
    if (work_ == nullptr) return;
    const InterruptScope scope(interrupt_);
    do_share(member);
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

void Team::do_share(int member) {
  try {
    (*work_)(member);
  } catch (...) {
    failures_[member] = std::current_exception();
  }
}

}  // namespace stanpede
