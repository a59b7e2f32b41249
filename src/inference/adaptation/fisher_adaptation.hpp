// Adaptation that picks the metric under which the posterior's gradient looks most like a standard normal's
// (arXiv 2603.18845). A draw with its gradient tells far more than a draw alone: for a normal posterior the
// estimate is exact, even before the chain has converged. So windows are short, and start early.
//
// Note [The climb]. Far from the typical set, on a slope that is not a normal's, the estimate feeds on
// itself: a coordinate that moved little gets a smaller scale and then moves less. A third of the chains of a
// Poisson regression may so never arrive. The first metric therefore stays until the log density levels off.
#pragma once

#include <deque>
#include <optional>

#include "inference/adaptation/fisher_moments.hpp"
#include "inference/adaptation/triangular_adaptation.hpp"
#include "inference/hmc/chain_settings.hpp"

namespace stanpede::inference {

class FisherAdaptation {
 public:
  // Of those that bear on the step size.
  enum class Change : uint8_t { None, FirstMetric, Map };

  FisherAdaptation(const ChainSettings& settings, const Position& start);

  // Whether an iteration is past the short windows, so that the metric changes but little.
  bool is_late(int iteration) const { return iteration >= early_end_; }

  // See Tuner for these.
  Change learn(int iteration, const Transition& transition, Position& draw, Metric& metric,
               TriangularMap& map);
  bool needs_probe() const { return triangular_ && triangular_->needs_probe(); }
  CouplingProbe::Plan probe_plan() const { return triangular_->probe_plan(draws_); }
  void take_couplings(Couplings couplings) { triangular_->take_couplings(std::move(couplings)); }

  void archive(const Archive& archive, size_t dimension);

 private:
  void take(int iteration, double gain, const Position& draw);
  bool begin_window(int iteration);
  void estimate(int iteration, bool is_renewed, Metric& metric, const TriangularMap& map);
  void change_map(TriangularMap better, Position& draw, TriangularMap& map);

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

  // For more than a diagonal metric.
  enum class Rank : uint8_t { None, Leading, Full } rank_ = Rank::None;  // the directions that it weighs
  StepWork work_;
  int threads_;
  std::deque<Position> draws_;  // the newest
  int fitted_count_ = 0;
  std::optional<TriangularAdaptation> triangular_;
  Vector widest_;  // the limit of each scale, under a map
};

}  // namespace stanpede::inference
