#include "inference/hmc/interlude.hpp"

#include <utility>

namespace stanpede::inference {

Interlude::Interlude() : thread_(Thread::start(1, [this] { serve(); })) {}

Interlude::~Interlude() {
  has_work_.wait(true);
  post_ = nullptr;
  has_work_ = true;
  has_work_.notify_all();
}

void Interlude::start(const LeapfrogSlot& slot, Post post, std::function<void()> afterwards) {
  post_ = std::move(post);
  afterwards_ = std::move(afterwards);
  waiting_ = slot.order;
  waiting_->task = LeapfrogOrder::Task::Wait;
  stand_in_ = slot;
  stand_in_.order = &order_;
  is_posted_ = false;
  if (!thread_) return work();
  has_work_ = true;
  has_work_.notify_all();
}

void Interlude::serve() {
  for (has_work_.wait(false); post_; has_work_.wait(false)) {
    work();
    has_work_ = false;
    has_work_.notify_all();
  }
}

void Interlude::work() {
  try {
    post_(stand_in_);
  } catch (...) {
    failure_ = std::current_exception();
  }
  const bool has_failed = failure_ != nullptr;
  is_posted_ = true;
  if (!has_failed) afterwards_();
}

void Interlude::resume_if_posted() {
  if (waiting_ == nullptr || !is_posted_) return;
  *std::exchange(waiting_, nullptr) = order_;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Interlude::finish() {
  has_work_.wait(true);
  resume_if_posted();
}

}  // namespace stanpede::inference
