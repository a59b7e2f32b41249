// A leapfrog step that is cut into shorter ones where the posterior needs them, as in WALNUTS
// (arXiv 2506.18746).
//
// It tries 1, 4, 16, ... substeps, until the energy stays within a narrow range on the way. The step counts
// only if the way back would take just as many, which is so if every smaller number fails from its end. Steps
// that count are then their own inverses and keep volumes, which is all that NUTS asks of them.
//
// Like a Tree, it holds no vectors, and serves a trajectory on the host and one on a device alike.
#pragma once

#include <array>
#include <optional>

#include "density/leapfrog.hpp"
#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {

class Substeps {
 public:
  // A tuned step hardly ever errs by so much, unless it is unstable.
  static constexpr double kWidestEnergyRange = 2;

  void begin_trajectory(double energy);
  // A step from the end that its sign gives. The first substep is the whole of it.
  void begin(double step);

  // The substep to take next.
  double substep() const;
  LeapfrogOrder::From from() const { return from_; }
  bool goes_back() const { return goes_back_; }
  double start_energy() const { return end_energies_[step_ > 0 ? 1 : 0]; }

  // Takes what came of that substep. Gives the outcome of the whole step, if that has ended. Its joins are
  // none, or negative if the step does not count: like a U-turn within the doubling, that voids it.
  std::optional<LeapfrogOutcome> advance(const LeapfrogOutcome& substep);

  double uncut_energy() const { return uncut_energy_; }  // of the step that has ended

  // With the gradients, mended steps and failed steps that this trajectory's substeps have added.
  Transition added_to(Transition transition) const;

 private:
  void begin_trial(int halvings, LeapfrogOrder::From from, double energy);
  LeapfrogOutcome end_step();

  std::array<double, 2> end_energies_ = {};  // backward, forward
  Transition cuts_;

  // Of the present step.
  double step_ = 0;
  LeapfrogOutcome outcome_;
  double uncut_energy_ = 0;

  // Of the present trial.
  LeapfrogOrder::From from_ = LeapfrogOrder::From::End;
  bool goes_back_ = false;
  int halvings_ = 0;
  int substeps_left_ = 0;
  double least_energy_ = 0;
  double most_energy_ = 0;
};

}  // namespace stanpede::inference
