// One transition of multinomial NUTS, a leapfrog step at a time.
//
// Note [The tree as a binary counter]. NUTS doubles its trajectory, and tests every aligned stretch of 2^k
// states for a U-turn. With n states made, the stretches that still await a neighbour are the set bits of n.
// So a new state is a carry that joins stretches until it meets a clear bit, and no recursion is needed. The
// trajectory as it was before the present doubling is simply the highest bit.
#pragma once

#include <array>
#include <cstdint>

#include "inference/hamiltonian.hpp"

namespace stanpede::inference {

class Trajectory {
 public:
  Trajectory(size_t dimension, int max_depth, bool keeps_momentum);

  void begin(const Position& start, const Metric& metric, double step_size, const RandomStream& random);

  // Where the gradient is needed next.
  const Vector& point() const { return ends_[forward_].position.point; }

  // Takes that gradient. `selected` holds the start at first, and the draw once this returns true.
  bool advance(const Evaluation& evaluation, const Metric& metric, Position& selected);

  const Transition& transition() const { return transition_; }

  // The draw's, whitened, if it is kept.
  const Vector& selected_momentum() const { return selected_momentum_; }

 private:
  // Consecutive states, in the order of the present direction.
  struct Stretch {
    explicit Stretch(size_t dimension) : momentum_sum(dimension), first(dimension), last(dimension) {}
    Vector momentum_sum;
    Vector first;  // the momenta at the two ends
    Vector last;
  };

  double signed_step() const { return forward_ ? transition_.step_size : -transition_.step_size; }
  void begin_doubling();
  bool take_state(double energy, Position& selected);
  void consider_proposal(double energy);
  void accept_doubling(Position& selected);
  bool join(int level);
  void keep_stretch(int level);

  int max_depth_;
  bool keeps_momentum_;
  RandomStream random_;
  std::array<Particle, 2> ends_;  // backward, forward
  bool forward_ = true;
  std::vector<Stretch> stretches_;  // by level: 2^level states

  double start_energy_ = 0;
  double least_energy_ = 0;  // a state with this has weight 1, so that no weight overflows
  double weight_ = 0;
  double doubling_weight_ = 0;
  Position proposal_;  // drawn from the present doubling's states so far
  double proposal_energy_ = 0;
  Vector proposal_momentum_;
  Vector selected_momentum_;

  Transition transition_;
};

}  // namespace stanpede::inference
