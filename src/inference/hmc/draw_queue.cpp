#include "inference/hmc/draw_queue.hpp"

namespace stanpede::inference {
namespace {

// Enough to ride out a slow write, and few enough to drain soon after Ctrl-C.
constexpr size_t kMostWaiting = 16;

}  // namespace

DrawQueue::DrawQueue(int threads, const DrawTaker& take) : take_(take), pool_(threads + 1) {
  queues_.resize(pool_.size() - 1);
  pool_.run_in_background([this](int worker) { serve(queues_[worker - 1]); });
}

DrawQueue::~DrawQueue() {
  for (Queue& queue : queues_) {
    const std::lock_guard lock(queue.mutex);
    queue.closed = true;
    queue.changed.notify_all();
  }
}

void DrawQueue::push(const Draw& draw) {
  if (queues_.empty()) return take_(draw);
  Vector values;
  for (const std::span<const double> part : {draw.point, draw.momentum, draw.gradient}) {
    values.insert(values.end(), part.begin(), part.end());
  }
  Queue& queue = queues_[draw.chain % queues_.size()];
  std::unique_lock lock(queue.mutex);
  queue.changed.wait(lock, [&] { return queue.failure || queue.draws.size() < kMostWaiting; });
  if (queue.failure) std::rethrow_exception(queue.failure);
  queue.draws.emplace_back(draw, std::move(values));
  queue.changed.notify_all();
}

void DrawQueue::drain() {
  for (Queue& queue : queues_) {
    std::unique_lock lock(queue.mutex);
    queue.changed.wait(lock, [&] { return queue.failure || (queue.draws.empty() && !queue.is_taking); });
    if (queue.failure) std::rethrow_exception(queue.failure);
  }
}

void DrawQueue::serve(Queue& queue) const {
  std::unique_lock lock(queue.mutex);
  while (!queue.failure) {
    queue.changed.wait(lock, [&] { return queue.closed || !queue.draws.empty(); });
    if (queue.draws.empty()) return;
    auto [draw, values] = std::move(queue.draws.front());
    queue.draws.pop_front();
    draw.point = std::span(values).first(draw.point.size());
    draw.momentum = std::span(values).subspan(draw.point.size(), draw.momentum.size());
    draw.gradient = std::span(values).last(draw.gradient.size());
    queue.is_taking = true;
    lock.unlock();
    std::exception_ptr failure;
    try {
      take_(draw);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    queue.is_taking = false;
    queue.failure = failure;
    queue.changed.notify_all();
  }
}

}  // namespace stanpede::inference
