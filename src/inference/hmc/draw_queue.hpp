// Hands draws to threads of their own, so that a device need not wait while outputs are computed and written.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

#include "inference/hmc/hamiltonian.hpp"
#include "platform/thread_pool.hpp"

namespace stanpede::inference {

// An iteration after warm-up, or within it if the settings save those.
struct Draw {
  int chain;  // from 0, whatever its id
  int index;  // from 0 in warm-up, and again after it
  bool in_warmup;
  std::span<const double> point;
  std::span<const double> momentum;  // these two are empty unless the settings keep them
  std::span<const double> gradient;  // of the log density
  Transition transition;
  // What warm-up has settled on. Within it, the metric is null.
  const Metric* metric;
  double step_size;  // without jitter
};

using DrawTaker = std::function<void(const Draw&)>;

// A chain's draws are taken one at a time, and in order. Threads may share a queue.
class DrawQueue {
 public:
  // With no threads, push() takes the draw itself.
  DrawQueue(int threads, const DrawTaker& take);

  // Waits for the draws that are left.
  ~DrawQueue();

  // Copies the vectors, and waits if the threads have fallen far behind. Rethrows what an earlier draw's
  // taker threw.
  void push(const Draw& draw);

  // Waits for the draws that are left, and rethrows likewise.
  void drain();

 private:
  // A worker has one, for some of the chains.
  struct Queue {
    std::mutex mutex;  // guards the rest
    std::condition_variable changed;
    std::deque<std::pair<Draw, Vector>> draws;
    bool is_taking = false;
    bool closed = false;
    std::exception_ptr failure;
  };

  void serve(Queue& queue) const;

  const DrawTaker& take_;
  std::deque<Queue> queues_;
  ThreadPool pool_;  // last, so that its workers end before their queues do
};

}  // namespace stanpede::inference
