#include "platform/thread_pool.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <thread>
#include <utility>

#include "platform/system.hpp"
#include "support/stopwatch.hpp"

namespace stanpede {
namespace {

constexpr double kSpinSecondsOnOwnCore = 2e-3;
constexpr double kSpinSecondsOnSpareCore = 1e-3;
constexpr int kLooksBetweenYields = 256;

constexpr double kMeteredSeconds = 10e-3;
constexpr double kLeastShareOfCore = 0.7;

// Gives whether it came true in time. A short wait never reads the clock.
template <typename Condition>
bool spin_until(const Condition& holds, double seconds) {
  for (std::optional<Stopwatch> spin;; std::this_thread::yield()) {
    for (int look = 0; look < kLooksBetweenYields; ++look) {
      if (holds()) return true;
    }
    if (!spin) {
      spin.emplace();
    } else if (spin->seconds() > seconds) {
      return false;
    }
  }
}

// Tells whether the calling thread gets a core to itself while it is awake.
class Meter {
 public:
  void discount(double asleep) { asleep_ += asleep; }

  bool finds_starvation() {
    const double awake = since_start_.seconds() - asleep_;
    if (awake < kMeteredSeconds) return false;
    const bool starved = os::thread_seconds() - used_ < kLeastShareOfCore * awake;
    *this = {};
    return starved;
  }

 private:
  Stopwatch since_start_;
  double asleep_ = 0;
  double used_ = os::thread_seconds();
};

}  // namespace

void ThreadPool::Worker::wake() {
  ++calls;
  calls.notify_one();
}

ThreadPool::ThreadPool(int size, Cores cores) : cores_(cores) { grow_to(size); }

ThreadPool::~ThreadPool() {
  closing_ = true;
  for (Worker& worker : others_) worker.wake();
  for (Worker& worker : others_) worker.thread = {};
}

void ThreadPool::grow_to(int wanted) try {
  while (size() < wanted) {
    Worker& worker = others_.emplace_back();
    worker.thread = Thread::start(cores_ == Cores::Spare ? Thread::kShallow : wanted,
                                  [this, &worker, number = size() - 1] { serve(worker, number); });
    if (!worker.thread) return others_.pop_back();
  }
} catch (const std::bad_alloc&) {
  if (!others_.empty() && !others_.back().thread) others_.pop_back();
}

void ThreadPool::run(int count, const Task& task) {
  hand_out(count, task);
  std::exception_ptr first = take_indexes(0);
  if (!spin_until([this] { return unfinished_ == 0; }, spin_seconds())) {
    for (uint32_t left = unfinished_; left > 0; left = unfinished_) unfinished_.wait(left);
  }
  for (Worker& worker : others_) {
    if (!worker.failure) continue;
    if (const std::exception_ptr failure = std::exchange(worker.failure, nullptr); !first) first = failure;
  }
  if (first) std::rethrow_exception(first);
}

void ThreadPool::run_in_background(Task task) {
  background_task_ = std::move(task);
  hand_out(size(), background_task_);
}

void ThreadPool::run_chunks(int chunks, int workers, const ChunkTask& task) {
  chunk_task_ = &task;
  unfinished_.store(chunks, std::memory_order_relaxed);
  untaken_.store(~uint64_t{0} >> (kMostChunks - chunks), std::memory_order_release);
  for (int number = 1; number < workers; ++number) {
    Worker& worker = others_[number - 1];
    worker.first_chunk.store(chunks * number / workers, std::memory_order_relaxed);
    worker.wake();
  }
  take_chunks(0, 0);
  spin_until([this] { return unfinished_ == 0; }, HUGE_VAL);
}

int ThreadPool::take_starved_count() {
  int count = 0;
  for (Worker& worker : others_) count += worker.starved.exchange(false) ? 1 : 0;
  return count;
}

double ThreadPool::spin_seconds() const {
  return cores_ == Cores::Spare ? kSpinSecondsOnSpareCore : kSpinSecondsOnOwnCore;
}

void ThreadPool::hand_out(int count, const Task& task) {
  task_ = &task;
  count_ = count;
  stride_ = size();
  interrupt_ = Interrupt::current();
  const int others = std::clamp(count, 1, stride_) - 1;
  unfinished_ = others;
  for (int k = 0; k < others; ++k) {
    others_[k].has_task.store(true, std::memory_order_release);
    others_[k].wake();
  }
}

void ThreadPool::serve(Worker& worker, int number) {
  Meter meter;
  uint32_t seen = 0;
  for (bool is_last_call = false; !is_last_call;) {
    const bool starved = cores_ == Cores::Spare && meter.finds_starvation();
    if (starved) worker.starved = true;
    if (starved || !spin_until([&] { return worker.calls != seen; }, spin_seconds())) {
      const Stopwatch sleep;
      worker.calls.wait(seen);
      meter.discount(sleep.seconds());
    }
    seen = worker.calls;
    is_last_call = closing_;
    if (worker.has_task) {
      worker.has_task.store(false, std::memory_order_relaxed);
      const InterruptScope scope(interrupt_);
      worker.failure = take_indexes(number);
      if (--unfinished_ == 0) unfinished_.notify_one();
    } else {
      take_chunks(worker.first_chunk, number);
    }
  }
}

std::exception_ptr ThreadPool::take_indexes(int number) const try {
  for (int index = number; index < count_; index += stride_) (*task_)(index);
  return nullptr;
} catch (...) {
  return std::current_exception();
}

// Its own chunks in order, and then the others' from the end.
void ThreadPool::take_chunks(int first, int number) {
  for (uint64_t untaken = untaken_; untaken != 0; untaken = untaken_) {
    const uint64_t own = untaken >> first;
    const int chunk = own != 0 ? first + std::countr_zero(own) : kMostChunks - 1 - std::countl_zero(untaken);
    const uint64_t bit = uint64_t{1} << chunk;
    if ((untaken_.fetch_and(~bit) & bit) == 0) continue;
    (*chunk_task_)(chunk, number);
    --unfinished_;
  }
}

void for_each_in_parallel(size_t count, int threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  ThreadPool pool(static_cast<int>(std::min<size_t>(threads, count)));
  pool.run(pool.size(), [&](int) {
    for (size_t index = next++; index < count; index = next++) work(index);
  });
}

}  // namespace stanpede
