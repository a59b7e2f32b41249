#include "inference/hmc/draw_queue.hpp"

namespace stanpede::inference {
namespace {

// Enough to ride out a slow write, and few enough to drain soon after Ctrl-C.
constexpr size_t kMostWaiting = 16;

}  // namespace

DrawQueue::DrawQueue(int threads, const DrawTaker& take) : take_(take) {
  for (int count = 0; count < threads; ++count) {
    Lane& lane = lanes_.emplace_back();
    lane.thread = Thread::start(threads, [this, &lane] { serve(lane); });
    if (!lane.thread) {
      lanes_.pop_back();
      break;
    }
  }
}

DrawQueue::~DrawQueue() {
  for (Lane& lane : lanes_) {
    const std::lock_guard lock(lane.mutex);
    lane.closed = true;
    lane.changed.notify_all();
  }
  for (Lane& lane : lanes_) lane.thread = {};
}

void DrawQueue::push(const Draw& draw) {
  if (lanes_.empty()) return take_(draw);
  Vector values;
  for (const std::span<const double> part : {draw.point, draw.momentum, draw.gradient}) {
    values.insert(values.end(), part.begin(), part.end());
  }
  Lane& lane = lanes_[draw.chain % lanes_.size()];
  std::unique_lock lock(lane.mutex);
  lane.changed.wait(lock, [&] { return lane.failure || lane.draws.size() < kMostWaiting; });
  if (lane.failure) std::rethrow_exception(lane.failure);
  lane.draws.emplace_back(draw, std::move(values));
  lane.changed.notify_all();
}

void DrawQueue::drain() {
  for (Lane& lane : lanes_) {
    std::unique_lock lock(lane.mutex);
    lane.changed.wait(lock, [&] { return lane.failure || (lane.draws.empty() && !lane.is_taking); });
    if (lane.failure) std::rethrow_exception(lane.failure);
  }
}

void DrawQueue::serve(Lane& lane) const {
  std::unique_lock lock(lane.mutex);
  while (!lane.failure) {
    lane.changed.wait(lock, [&] { return lane.closed || !lane.draws.empty(); });
    if (lane.draws.empty()) return;
    auto [draw, values] = std::move(lane.draws.front());
    lane.draws.pop_front();
    draw.point = std::span(values).first(draw.point.size());
    draw.momentum = std::span(values).subspan(draw.point.size(), draw.momentum.size());
    draw.gradient = std::span(values).last(draw.gradient.size());
    lane.is_taking = true;
    lock.unlock();
    std::exception_ptr failure;
    try {
      take_(draw);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    lane.is_taking = false;
    lane.failure = failure;
    lane.changed.notify_all();
  }
}

}  // namespace stanpede::inference
