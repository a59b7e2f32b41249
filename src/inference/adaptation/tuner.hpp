// All that warm-up learns for a chain: its coordinates, its metric and its step size.
//
// Note [Caution]. Stan ends warm-up with 50 noisy iterations, whose average step is on the small side: a
// target of 0.8 gives an acceptance near 0.93 with few parameters, and near 0.87 with many. Users count on
// that margin against divergences. Fisher adaptation tunes the step for longer and would hit the target, so
// late in warm-up it aims at only a share of the rejections that are asked for. Each divergence there halves
// the share, as a user would raise the target, and a transition that nearly diverged cuts it by a fifth.
// A chain also cuts its steps where it must, if that is cheap or it has diverged: see hmc/substeps.hpp.
#pragma once

#include <optional>
#include <variant>

#include "inference/adaptation/fisher_adaptation.hpp"
#include "inference/adaptation/metric_adaptation.hpp"
#include "inference/adaptation/step_size.hpp"
#include "inference/adaptation/trajectory_adaptation.hpp"
#include "inference/hmc/chain_settings.hpp"

namespace stanpede::inference {

class Tuner {
 public:
  // `inverse_metric` is as Metric::inverse, or empty for the default. Throws InputError if it is unsound.
  Tuner(const ChainSettings& settings, const Position& start, const Vector& inverse_metric);

  // Whether a StepSizeSearch must come before the next transition. restart() takes its result.
  bool needs_search() const { return needs_search_; }
  void restart(double step_size);

  // Likewise for a CouplingProbe, which comes first.
  bool needs_probe() const { return needs_probe_; }
  CouplingProbe::Plan probe_plan() const { return std::get<FisherAdaptation>(adaptation_).probe_plan(); }
  void take_couplings(Couplings couplings);

  // Takes each iteration of warm-up in turn, from 0. If it changes the map, it puts the draw in the new
  // coordinates, and gives true.
  bool learn(int iteration, const Transition& transition, Position& draw);
  // These come before it: with each transition of the iteration, and with its draw in the model's
  // coordinates.
  void observe(const Transition& transition) {
    if (trajectories_) trajectories_->observe(transition);
  }
  void learn_trajectories(int iteration, const Vector& draw) {
    if (trajectories_) trajectories_->learn(iteration, draw);
  }

  const TriangularMap& map() const { return map_; }
  TriangularMap& map() { return map_; }
  bool cuts_steps() const { return cuts_steps_; }
  const Metric& metric() const { return metric_; }
  double step_size() const { return step_size_; }
  // One less the acceptance at which the end of warm-up aims.
  double aimed_rejection() const;
  double integration_time() const { return trajectories_ ? trajectories_->integration_time() : 0; }
  int transitions() const { return trajectories_ ? trajectories_->transitions() : 1; }  // in an iteration

  // The step for one transition, with jitter if there is any.
  double draw_step_size(RandomStream& random) const;

  // After warm-up, only its results.
  void archive(const Archive& archive, bool in_warmup);

 private:
  void learn_step_size(int iteration, const Transition& transition);
  void learn_substeps(const Transition& transition);

  ChainSettings settings_;
  TriangularMap map_;
  Metric metric_;
  double step_size_;
  bool needs_search_;
  bool needs_probe_ = false;
  bool cuts_steps_ = false;
  // Late in warm-up.
  int mended_steps_ = 0;
  int failed_steps_ = 0;
  double rejection_share_;  // see Note [Caution]
  DualAveraging averaging_;
  std::optional<TrajectoryAdaptation> trajectories_;
  std::variant<std::monostate, MetricAdaptation, FisherAdaptation> adaptation_;
};

}  // namespace stanpede::inference
