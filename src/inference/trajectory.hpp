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

// What Stan CSV records of a transition.
struct Transition {
  double log_density = 0;
  double acceptance = 0;
  double step_size = 0;
  int depth = 0;
  int leapfrogs = 0;
  bool divergent = false;
  double energy = 0;
};

// The deepest tree whose steps an int can count.
inline constexpr int kDeepestTree = 30;

class Trajectory {
 public:
  Trajectory(size_t dimension, int max_depth);

  void begin(const Position& start, const Metric& metric, double step_size, const RandomStream& random);

  // Where the gradient is needed next.
  const Vector& point() const { return ends_[forward_].position.point; }

  // Takes that gradient. `selected` holds the start at first, and the draw once this returns true.
  bool advance(const Evaluation& evaluation, const Metric& metric, Position& selected);

  const Transition& transition() const { return transition_; }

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
  bool take_state(double energy, const Metric& metric, Position& selected);
  void consider_proposal(double energy);
  void accept_doubling(Position& selected);
  bool join(int level, const Metric& metric);
  void keep_stretch(int level);

  int max_depth_;
  RandomStream random_;
  std::array<Particle, 2> ends_;  // backward, forward
  bool forward_ = true;
  std::vector<Stretch> stretches_;  // by level: 2^level states

  // Weights are relative to the start's.
  double start_energy_ = 0;
  double log_weight_ = 0;
  double doubling_log_weight_ = 0;
  Position proposal_;  // drawn from the present doubling's states so far
  double proposal_energy_ = 0;

  double acceptance_sum_ = 0;
  Transition transition_;
};

}  // namespace stanpede::inference
