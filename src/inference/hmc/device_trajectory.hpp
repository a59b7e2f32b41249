// One transition of NUTS whose vectors lie on a device. Only its start and its draw cross over.
//
// Note [The same bits on host and device]. A chain's draws must not depend on where its trajectory is kept,
// and a chain is chaotic, so both sides round alike. Neither fuses a product with a sum. Each square in the
// kinetic energy is rounded to a common grid, on which their sum is exact in any order. The U-turn tests do
// sum in different orders, but only their signs count. That is under a diagonal metric. A map or a low-rank
// part needs long sums, so there the two sides agree only to rounding.
#pragma once

#include "inference/hmc/substeps.hpp"
#include "inference/hmc/tree.hpp"
#include "inference/hmc/triangular_map.hpp"

namespace stanpede::inference {

class DeviceTrajectory {
 public:
  // `home` tells it from the other trajectories of its batch. The metric must not be dense.
  DeviceTrajectory(size_t dimension, int max_depth, int home, const TriangularMap& map = {});

  // See Trajectory.
  void allow_substeps(bool allowed) { cuts_steps_ = allowed; }

  void set_integration_time(double time) { tree_.set_integration_time(time); }

  // After the first transition, `start` is the last draw, which the device still has.
  void begin(const Position& start, const Metric& metric, double step_size, RandomStream random);

  // Draws the momentum of the next transition, which must then begin with the same stream. Another thread
  // may do so while the present one goes on.
  void draw_ahead(RandomStream random);
  // Or has the next one take the present one's again. It is for timing.
  void keep_momentum();

  // For a metric that is not that of the last transition.
  void renew_metric() { has_new_scale_ = true; }

  // Orders the next step. `start` and `metric` are those that it began with.
  void post(const LeapfrogSlot& slot, const Position& start, const Metric& metric);

  // Takes what came of that step from its slot. `selected` holds the draw once this returns true.
  bool advance(const Evaluation& evaluation, const Metric& metric, Position& selected);

  Transition transition() const { return substeps_.added_to(tree_.transition()); }

 private:
  LeapfrogOrder next_order() const;
  void send_start(const LeapfrogSlot& slot, const Position& start, const Metric& metric);
  void take_draw(const Metric& metric, Position& selected);

  Tree tree_;
  bool cuts_steps_ = false;
  Substeps substeps_;
  std::optional<LeapfrogOutcome> cut_step_;  // whose substeps are over, but which the device has yet to take
  std::shared_ptr<const DeviceMap> map_;
  std::shared_ptr<const LowRankPart> low_rank_;
  Vector momentum_;  // at the start
  Vector next_momentum_;
  double next_kinetic_energy_ = 0;
  RandomStream next_random_;  // as drawing that left it
  bool is_drawn_ = false;
  bool has_new_start_ = true;
  bool has_new_scale_ = true;
  int home_;
  const LeapfrogSlot* slot_ = nullptr;
};

}  // namespace stanpede::inference
