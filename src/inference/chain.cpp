#include "inference/chain.hpp"

namespace stanpede::inference {

Chain::Chain(const ChainSettings& settings, int id, Position start)
    : settings_(settings),
      id_(id),
      position_(std::move(start)),
      metric_(draw().size()),
      trajectory_(draw().size(), settings.max_depth),
      search_(draw().size()),
      adaptation_(draw().size(), settings.warmup) {
  begin_search();
}

bool Chain::advance(const Evaluation& evaluation) {
  if (draw().empty()) {
    ++iterations_;
    return true;
  }
  if (searching_) {
    if (search_.advance(evaluation, metric_, position_)) {
      step_size_ = search_.step_size();
      averaging_ = DualAveraging(step_size_, settings_.target_acceptance);
      begin_transition();
    }
    return false;
  }
  if (!trajectory_.advance(evaluation, metric_, position_)) return false;
  transition_ = trajectory_.transition();
  const bool has_new_metric = in_warmup() && adapt();
  ++iterations_;
  if (has_new_metric) {
    begin_search();
  } else {
    begin_transition();
  }
  return true;
}

RandomStream Chain::stream(RandomPurpose purpose) const {
  return {settings_.seed, purpose, static_cast<uint32_t>(id_), static_cast<uint64_t>(iterations_)};
}

void Chain::begin_search() {
  searching_ = true;
  search_.begin(position_, metric_, step_size_, stream(kForStepSizeSearch));
}

void Chain::begin_transition() {
  searching_ = false;
  trajectory_.begin(position_, metric_, step_size_, stream(kForTransitions));
}

// True if the metric has changed.
bool Chain::adapt() {
  step_size_ = averaging_.learn(transition_.acceptance);
  if (iterations_ + 1 == settings_.warmup) step_size_ = averaging_.settled_step_size();
  return adaptation_.learn(iterations_, position_, metric_);
}

}  // namespace stanpede::inference
