// Learns how far a chain travels between two draws, from how well its slowest parameter mixes.
//
// Under a metric that fits, a quarter of a period gives a draw that is independent of the last. Where some
// parameter is wider than the metric allows for, that leaves it behind. So the time of a static trajectory
// grows until the slowest parameter keeps pace with the log density, or until it costs as much as one of
// NUTS. See Note [Static trajectories].
//
// A chain that still mixes slowly takes several transitions for each draw, as far as that is cheap.
#pragma once

#include "inference/hmc/chain_settings.hpp"
#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {

class TrajectoryAdaptation {
 public:
  TrajectoryAdaptation(const ChainSettings& settings, size_t dimension);

  // Takes each transition of warm-up.
  void observe(const Transition& transition);
  // Takes each iteration in turn, with its draw in the model's coordinates.
  void learn(int iteration, const Vector& draw);
  // At the end of warm-up. Steps that had to be cut show a neck, which may hold a chain for longer than any
  // window could show.
  void allow_for_necks(int64_t mended_steps);
  // How a chain mixed in other coordinates says nothing of these.
  void forget();

  // The mean of a static trajectory. While it is 0, all transitions are NUTS.
  double integration_time() const { return integration_time_; }
  int transitions() const { return transitions_; }  // for each draw

  // After warm-up, only the results.
  void archive(const Archive& archive, bool in_warmup);

 private:
  void begin_window();
  void add(const Vector& draw);
  double least_jump() const;
  double longest_autocorrelation_time() const;
  void choose_time();
  void choose_transitions();
  double transitions_within(double work) const { return work / (leapfrogs_ * step_work_); }

  int warmup_;
  double step_work_;
  double integration_time_ = 0;
  int transitions_ = 1;

  // Of recent transitions, on average.
  double nuts_time_ = 0;
  double leapfrogs_ = 0;

  // Of the present window.
  int count_ = 0;
  int divergences_ = 0;
  // For each coordinate, measured from the window's first draw.
  Vector first_;
  Vector last_;
  Vector sum_;
  Vector squares_;
  Vector squared_jumps_;
  Vector batch_sum_;
  Vector squared_batch_sums_;
};

}  // namespace stanpede::inference
