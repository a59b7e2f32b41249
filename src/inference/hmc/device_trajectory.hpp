// One transition of NUTS whose vectors lie on a device. Only its start and its draw cross over.
//
// Note [The same bits on host and device]. A chain's draws must not depend on where its trajectory is kept,
// and a chain is chaotic, so both sides round alike. Neither fuses a product with a sum. Each square in the
// kinetic energy is rounded to a common grid, on which their sum is exact in any order. The U-turn tests do
// sum in different orders, but only their signs count.
#pragma once

#include "inference/hmc/tree.hpp"

namespace stanpede::inference {

// Whether the host would take longer over the chains' leapfrog steps than a device takes to start them.
inline bool is_worth_keeping_on_device(int chains, int dimension) {
  constexpr int64_t kLeastCoordinates = 4096;
  return int64_t{chains} * dimension >= kLeastCoordinates;
}

class DeviceTrajectory {
 public:
  // `home` tells it from the other trajectories of its batch. The metric must be diagonal.
  DeviceTrajectory(size_t dimension, int max_depth, int home)
      : tree_(max_depth), momentum_(dimension), home_(home) {}

  void begin(const Position& start, const Metric& metric, double step_size, RandomStream random);

  // Orders the next step. `start` and `metric` are those that it began with.
  void post(const LeapfrogSlot& slot, const Position& start, const Metric& metric);

  // Takes what came of that step from its slot. `selected` holds the draw once this returns true.
  bool advance(const Evaluation& evaluation, const Metric& metric, Position& selected);

  const Transition& transition() const { return tree_.transition(); }

 private:
  Tree tree_;
  Vector momentum_;  // at the start
  int home_;
  const LeapfrogSlot* slot_ = nullptr;
};

}  // namespace stanpede::inference
