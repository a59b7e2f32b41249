// Adaptation that picks the metric under which the posterior's gradient looks most like a standard normal's
// (arXiv 2603.18845). A draw with its gradient tells far more than a draw alone: for a normal posterior the
// estimate is exact, even before the chain has converged. So windows are short, and start early.
//
// Note [The climb]. Far from the typical set, on a slope that is not a normal's, the estimate feeds on
// itself: a coordinate that moved little gets a smaller scale and then moves less. A third of the chains of a
// Poisson regression may so never arrive. The first metric therefore stays until the log density levels off.
#pragma once

#include <deque>

#include "inference/hmc/chain_settings.hpp"
#include "inference/hmc/hamiltonian.hpp"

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

  void archive(const Archive& archive);

 private:
  int count_ = 0;
  Position mean_;
  Position scatter_;
};

class FisherAdaptation {
 public:
  FisherAdaptation(const ChainSettings& settings, const Position& start);

  // Whether an iteration is past the short windows, so that the metric changes but little.
  bool is_late(int iteration) const { return iteration >= early_end_; }

  // Takes each iteration of warm-up in turn, from 0. True if the step size must be tuned afresh.
  bool learn(int iteration, const Transition& transition, const Position& draw, Metric& metric);

  void archive(const Archive& archive, size_t dimension);

 private:
  void take(int iteration, double gain, const Position& draw);
  bool begin_window(int iteration);
  void estimate(int iteration, bool has_new_window, Metric& metric);

  int early_end_;
  int end_;  // from this iteration on, the metric stays
  int climb_end_;
  int window_;
  bool climbing_ = true;
  double last_log_density_;

  // Every draw goes to both. Once the standby holds a window it becomes the active one, so that old draws are
  // forgotten and yet the estimate never rests on few.
  FisherMoments active_;
  FisherMoments standby_;

  // For a low-rank metric only.
  bool low_rank_;
  double step_work_;
  std::deque<Position> draws_;  // the newest of the active ones
  int fitted_count_ = 0;
};

}  // namespace stanpede::inference
