// The choices of one transition of multinomial NUTS, a leapfrog step at a time. It holds no vectors, so it
// serves a trajectory on the host and one on a device alike.
//
// Note [The tree as a binary counter]. NUTS doubles its trajectory, and tests every aligned stretch of 2^k
// states for a U-turn. With n states made, the stretches that still await a neighbour are the set bits of n.
// So a new state is a carry that joins stretches until it meets a clear bit, and no recursion is needed. The
// trajectory as it was before the present doubling is simply the highest bit.
//
// Note [Static trajectories]. NUTS goes on for half a period or more, and its draw lies about half as far
// from the start as the steps would reach. Once warm-up has found how long a trajectory should be, most go
// one way for a random time near that, and their end is accepted or not by Metropolis's rule. The rest stay
// with NUTS, which finds its own length in a long tail. The kind is drawn without regard to the state, so the
// mixture is reversible as each kind is.
#pragma once

#include "density/leapfrog.hpp"
#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {

inline constexpr double kDivergentEnergyError = 1000;

class Tree {
 public:
  explicit Tree(int max_depth) : max_depth_(max_depth) {}

  // The mean for the static ones among the transitions that begin from now on, or 0 for none.
  void set_integration_time(double time) { integration_time_ = time; }

  void begin(double log_density, double energy, double step_size, const RandomStream& random);

  // The step to take next. See Note [Choices as bounds].
  const Leapfrog& leapfrog() const { return leapfrog_; }

  // Takes what came of it, and gives true if the transition is over.
  bool advance(const LeapfrogOutcome& outcome) { return advance(outcome, outcome.energy); }
  // For a step that may have been cut. The acceptance, which tunes the step, is that of the uncut one.
  bool advance(const LeapfrogOutcome& outcome, double uncut_energy);

  const Transition& transition() const { return transition_; }
  double start_energy() const { return start_energy_; }

 private:
  bool ends_doubling() const { return leapfrog_.joins > transition_.depth; }
  void begin_static();
  void begin_doubling();
  void plan_leapfrog();
  void plan_static_leapfrog();
  void add_weight(double energy);
  double energy_with(double weight) const;

  int max_depth_;
  double integration_time_ = 0;
  int static_steps_ = 0;
  RandomStream random_;
  Leapfrog leapfrog_;
  Transition transition_;

  double start_energy_ = 0;
  double least_energy_ = 0;  // a state with this has weight 1, so that no weight overflows
  double weight_ = 0;
  double doubling_weight_ = 0;
  LeapfrogOutcome proposal_;  // drawn from the present doubling's states so far
};

}  // namespace stanpede::inference
