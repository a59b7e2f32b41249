// How many workers a thread pool may use, when it is to take only cores that are to spare.
#pragma once

#include <atomic>
#include <thread>

#include "platform/thread_pool.hpp"

namespace stanpede {

// The budgets of a process divide its cores among those of their threads that are at work. If other processes
// leave a worker short of time, the budget shrinks for a while.
class CoreBudget {
 public:
  // `cores` is for the whole process.
  explicit CoreBudget(int cores);
  CoreBudget(const CoreBudget&) = delete;
  ~CoreBudget();

  // The number of workers for so many chunks, with the caller. It grows the pool to that size.
  int allot_workers(ThreadPool& pool, int chunks);

 private:
  void review(double now, int starved);
  int fair_share(double now) const;

  int cores_;
  int allowed_ = 1;
  int workers_ = 1;  // as last allotted
  double next_review_ = 0;
  int limit_ = ThreadPool::kMostChunks;  // lower for a while after a worker has starved
  double limit_ends_ = 0;
  double pause_ = 0;

  // Other budgets read these.
  std::atomic<double> last_seen_ = 0;
  std::atomic<std::thread::id> user_;
};

}  // namespace stanpede
