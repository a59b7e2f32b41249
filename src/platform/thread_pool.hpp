// The one way to share work among the host's threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>

#include "platform/interrupt.hpp"
#include "platform/threads.hpp"

namespace stanpede {

// A pool is used by one thread at a time, which is its worker 0. Work may come many thousand times a second,
// and waking a thread takes as long as such work does, so an idle worker spins for a while before it sleeps.
//
// Each user has a pool of its own. So nested work cannot deadlock, a worker keeps its data in its core's
// cache, and no thread outlives the work for which it was started.
class ThreadPool {
 public:
  enum class Cores : uint8_t {
    Own,    // the user has counted them for this pool
    Spare,  // see CoreBudget. Such workers have small stacks, and notice when they must share a core
  };

  using Task = std::function<void(int index)>;
  using ChunkTask = std::function<void(int chunk, int worker)>;
  static constexpr int kMostChunks = 64;

  // It is smaller if threads or address space are scarce, and may have no worker but the caller.
  explicit ThreadPool(int size, Cores cores = Cores::Own);
  ThreadPool(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(others_.size()) + 1; }
  void grow_to(int wanted);

  // Calls task(0) to task(count - 1), each on the worker whose number is its index modulo size(). A worker
  // stops at its first exception. Waits for all, and rethrows that of the lowest worker.
  void run(int count, const Task& task);

  // Each worker but the caller calls task(its number), which must not throw. The destructor waits for them,
  // and the pool takes no other work.
  void run_in_background(Task task);

  // Does each chunk once, and wakes so many workers for it, though any that is awake may take one. The caller
  // never waits for a worker to turn up, only for one to finish a chunk. A worker tends to get the same
  // chunks each time. The task must not throw.
  void run_chunks(int chunks, int workers, const ChunkTask& task);

  // How many workers have had to share a core since this was last asked.
  int take_starved_count();

 private:
  struct alignas(64) Worker {
    void wake();

    std::atomic<uint32_t> calls = 0;
    std::atomic<bool> has_task = false;
    std::atomic<int> first_chunk = 0;
    std::atomic<bool> starved = false;
    std::exception_ptr failure;
    Thread thread;
  };

  double spin_seconds() const;
  void hand_out(int count, const Task& task);
  void serve(Worker& worker, int number);
  std::exception_ptr take_indexes(int number) const;
  void take_chunks(int first, int number);

  Cores cores_;
  std::deque<Worker> others_;
  Task background_task_;

  alignas(64) std::atomic<uint64_t> untaken_ = 0;  // a bit for each chunk
  std::atomic<uint32_t> unfinished_ = 0;           // workers of a task, or chunks
  std::atomic<bool> closing_ = false;
  const ChunkTask* chunk_task_ = nullptr;
  const Task* task_ = nullptr;
  int count_ = 0;
  int stride_ = 1;
  const Interrupt* interrupt_ = nullptr;  // the caller's
};

// Calls work(0) to work(count - 1), as the workers of a new pool fall free.
void for_each_in_parallel(size_t count, int threads, const std::function<void(size_t)>& work);

}  // namespace stanpede
