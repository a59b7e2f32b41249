// Adaptation that picks the metric under which the posterior's gradient looks most like a standard normal's
// (arXiv 2603.18845). A draw with its gradient tells far more than a draw alone: for a normal posterior the
// estimate is exact, even before the chain has converged. So windows are short, and start at once.
#pragma once

#include <deque>

#include "inference/chain_settings.hpp"
#include "inference/hamiltonian.hpp"

namespace stanpede::inference {

// The variances of some draws and of their gradients.
class FisherMoments {
 public:
  explicit FisherMoments(size_t dimension) : mean_(dimension), scatter_(dimension) {}

  int count() const { return count_; }
  void add(const Position& draw);
  void clear();

  // Sets each scale that the draws determine, of a diagonal metric.
  void estimate(Metric& metric) const;

 private:
  int count_ = 0;
  Position mean_;
  Position scatter_;
};

class FisherAdaptation {
 public:
  FisherAdaptation(const ChainSettings& settings, const Position& start);

  // A guess from the gradient at the start.
  static Metric first_metric(const Position& start);

  // Takes each iteration of warm-up in turn, from 0. True if the step size must be tuned afresh.
  bool learn(int iteration, const Transition& transition, const Position& draw, Metric& metric);

  // From this iteration on, the metric stays.
  int end() const { return end_; }

 private:
  void add(const Position& draw);
  bool begin_window(int iteration);
  void refit(Metric& metric);

  int early_end_;
  int end_;
  int window_;
  double last_log_density_;
  bool has_estimate_ = false;

  // Every draw goes to both. Once the standby holds a window it becomes the active one, so that old draws are
  // forgotten and yet the estimate never rests on few.
  FisherMoments active_;
  FisherMoments standby_;

  // For a low-rank metric only.
  size_t most_draws_;
  double step_work_;
  std::deque<Position> draws_;  // the newest of the active ones
  int fitted_count_ = 0;
};

}  // namespace stanpede::inference
