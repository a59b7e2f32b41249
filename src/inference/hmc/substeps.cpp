#include "inference/hmc/substeps.hpp"

#include <algorithm>
#include <cmath>

namespace stanpede::inference {
namespace {

using From = LeapfrogOrder::From;

// A step is voided if the two ways differ on the number of substeps, which holds a chain in a narrow neck.
// They differ less often if the numbers lie far apart, and if a cut step is well within its stability limit.
constexpr int kHalvingsApart = 2;
constexpr double kWidestCutRange = 1;

// A trial with so many counts whatever its energy does, so that a chain can still cross a jump.
constexpr int kMostHalvings = 8;

// Fewer than any sound step has.
constexpr int kVoidingJoins = -2;

}  // namespace

void Substeps::begin_trajectory(double energy) {
  end_energies_ = {energy, energy};
  cuts_ = {};
}

void Substeps::begin(double step) {
  step_ = step;
  goes_back_ = false;
  begin_trial(0, From::End, start_energy());
}

double Substeps::substep() const { return (goes_back_ ? -step_ : step_) / (1 << halvings_); }

std::optional<LeapfrogOutcome> Substeps::advance(const LeapfrogOutcome& substep) {
  if (from_ == From::End) uncut_energy_ = substep.energy;
  cuts_.leapfrogs += from_ == From::End ? 0 : 1;
  least_energy_ = std::min(least_energy_, substep.energy);
  most_energy_ = std::max(most_energy_, substep.energy);
  const bool is_steady =
      most_energy_ - least_energy_ <= (halvings_ == 0 ? kWidestEnergyRange : kWidestCutRange);
  const bool holds = is_steady || (halvings_ == kMostHalvings && std::isfinite(substep.energy));
  if (holds && --substeps_left_ > 0) {
    from_ = From::LastSubstep;
    return std::nullopt;
  }
  if (goes_back_) {
    if (holds) outcome_.joins = kVoidingJoins;
    if (holds || halvings_ == 0) return end_step();
    begin_trial(halvings_ - kHalvingsApart, From::SameEnd, outcome_.energy);
    return std::nullopt;
  }
  if (!holds && halvings_ < kMostHalvings) {
    begin_trial(halvings_ + kHalvingsApart, From::SameEnd, start_energy());
    return std::nullopt;
  }
  outcome_ = {.log_density = substep.log_density, .energy = substep.energy};
  if (halvings_ > 0) ++(is_steady ? cuts_.mended_steps : cuts_.failed_steps);
  if (!holds || halvings_ == 0) return end_step();
  goes_back_ = true;
  begin_trial(halvings_ - kHalvingsApart, From::NewEnd, outcome_.energy);
  return std::nullopt;
}

Transition Substeps::added_to(Transition transition) const {
  transition.leapfrogs += cuts_.leapfrogs;
  transition.mended_steps = cuts_.mended_steps;
  transition.failed_steps = cuts_.failed_steps;
  return transition;
}

void Substeps::begin_trial(int halvings, From from, double energy) {
  halvings_ = halvings;
  from_ = from;
  substeps_left_ = 1 << halvings;
  least_energy_ = most_energy_ = energy;
}

LeapfrogOutcome Substeps::end_step() {
  end_energies_[step_ > 0 ? 1 : 0] = outcome_.energy;
  return outcome_;
}

}  // namespace stanpede::inference
