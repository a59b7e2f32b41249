// One chain of adaptive NUTS, as a state machine that asks for one gradient a tick. It holds only numbers,
// and allocates only when it is made: a copy goes on exactly as the original would.
#pragma once

#include <cstdint>

#include "inference/metric_adaptation.hpp"
#include "inference/step_size.hpp"
#include "inference/trajectory.hpp"

namespace stanpede::inference {

struct ChainSettings {
  uint64_t seed = 0;
  int warmup = 1000;
  int draws = 1000;
  double target_acceptance = 0.8;
  int max_depth = 10;
};

class Chain {
 public:
  // `id` picks the random streams. `start` has a finite log density and gradient.
  Chain(const ChainSettings& settings, int id, Position start);

  // Where the gradient is needed next.
  const Vector& point() const { return searching_ ? search_.point() : trajectory_.point(); }

  // Takes that gradient, and gives true if it ends an iteration. Without parameters, every tick does.
  bool advance(const Evaluation& evaluation);

  int iterations() const { return iterations_; }
  bool in_warmup() const { return iterations_ < settings_.warmup; }
  bool finished() const { return iterations_ == settings_.warmup + settings_.draws; }

  // Of the iteration that has just ended.
  const Vector& draw() const { return position_.point; }
  const Transition& transition() const { return transition_; }

  double step_size() const { return step_size_; }
  const Metric& metric() const { return metric_; }

 private:
  RandomStream stream(RandomPurpose purpose) const;
  void begin_search();
  void begin_transition();
  bool adapt();

  ChainSettings settings_;
  int id_;
  int iterations_ = 0;
  bool searching_ = false;
  Position position_;
  Transition transition_;
  double step_size_ = 1;
  Metric metric_;
  Trajectory trajectory_;
  StepSizeSearch search_;
  DualAveraging averaging_;
  MetricAdaptation adaptation_;
};

}  // namespace stanpede::inference
