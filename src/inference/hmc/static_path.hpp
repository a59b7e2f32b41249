// One transition of static HMC, a leapfrog step at a time: a path of fixed duration, whose end is accepted or
// not. It has Trajectory's interface.
#pragma once

#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {

class StaticPath {
 public:
  StaticPath(size_t dimension, double duration) : duration_(duration), particle_(dimension) {}

  void begin(const Position& start, const Metric& metric, double step_size, const RandomStream& random);
  const Vector& point() const { return particle_.position.point; }
  bool advance(const Evaluation& evaluation, const Metric& metric, Position& selected);
  const Transition& transition() const { return transition_; }
  double energy_error() const { return energy_error_; }
  const Vector& selected_momentum() const { return selected_momentum_; }

 private:
  double duration_;
  RandomStream random_;
  Particle particle_;
  Vector selected_momentum_;
  Transition transition_;
  double energy_error_ = 0;
};

}  // namespace stanpede::inference
