#include "inference/hmc/tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace stanpede::inference {
namespace {

// See Note [Static trajectories].
constexpr double kNutsShare = 0.125;
constexpr double kTimeJitter = 0.5;

}  // namespace

void Tree::begin(double log_density, double energy, double step_size, const RandomStream& random) {
  random_ = random;
  start_energy_ = least_energy_ = energy;
  weight_ = 1;
  transition_ = {.log_density = log_density, .step_size = step_size, .energy = energy};
  leapfrog_.highest_energy = energy + kDivergentEnergyError;
  if (integration_time_ > 0 && random_.uniform() > kNutsShare) return begin_static();
  begin_doubling();
  plan_leapfrog();
}

bool Tree::advance(const LeapfrogOutcome& outcome, double uncut_energy) {
  ++transition_.leapfrogs;
  transition_.add_acceptance(uncut_energy - start_energy_);
  transition_.divergent = leapfrog_.diverges(outcome);
  if (leapfrog_.proposes(outcome)) proposal_ = outcome;
  if (leapfrog_.accepts(outcome)) {
    transition_.log_density = proposal_.log_density;
    transition_.energy = proposal_.energy;
  }
  const bool doubles = ends_doubling() && leapfrog_.is_sound(outcome);
  if (doubles) ++transition_.depth;
  if (leapfrog_.ends(outcome)) {
    // As in NUTS, the doublings that the steps would fill.
    if (transition_.is_static) transition_.depth = std::bit_width(transition_.leapfrogs + 1U) - 1;
    transition_.acceptance /= transition_.leapfrogs;
    transition_.symmetric_acceptance /= transition_.leapfrogs;
    return true;
  }
  if (transition_.is_static) {
    plan_static_leapfrog();
    return false;
  }
  add_weight(outcome.energy);
  if (doubles) {
    weight_ += doubling_weight_;
    begin_doubling();
  }
  plan_leapfrog();
  return false;
}

void Tree::begin_static() {
  const double time = integration_time_ * (1 + (kTimeJitter * ((2 * random_.uniform()) - 1)));
  const double most = (1 << max_depth_) - 1;
  static_steps_ = static_cast<int>(std::clamp(std::round(time / transition_.step_size), 1.0, most));
  transition_.is_static = true;
  leapfrog_.step = transition_.step_size;
  leapfrog_.joins = 0;
  plan_static_leapfrog();
}

void Tree::plan_static_leapfrog() {
  leapfrog_.is_last = transition_.leapfrogs + 1 == static_steps_;
  leapfrog_.accept_below = leapfrog_.is_last != 0 ? energy_with(random_.uniform()) : -HUGE_VAL;
  leapfrog_.propose_below = leapfrog_.accept_below;
}

void Tree::begin_doubling() {
  leapfrog_.step = random_.uniform() > 0.5 ? transition_.step_size : -transition_.step_size;
  doubling_weight_ = 0;
}

// Each state of the doubling ends up as the proposal with a probability in proportion to its weight. The
// doubling is then weighed against the old trajectory, not against their sum, to favour long moves.
void Tree::plan_leapfrog() {
  leapfrog_.joins = std::countr_one(static_cast<uint32_t>(transition_.leapfrogs + 1));
  leapfrog_.is_last = ends_doubling() && transition_.depth + 1 == max_depth_;
  const double uniform = random_.uniform();
  leapfrog_.propose_below = energy_with(doubling_weight_ * uniform / (1 - uniform));
  leapfrog_.accept_below =
      ends_doubling() ? energy_with((random_.uniform() * weight_) - doubling_weight_) : -HUGE_VAL;
}

void Tree::add_weight(double energy) {
  double weight = std::exp(-std::abs(energy - least_energy_));
  if (energy < least_energy_) {
    least_energy_ = energy;
    weight_ *= weight;
    doubling_weight_ *= weight;
    weight = 1;
  }
  doubling_weight_ += weight;
}

double Tree::energy_with(double weight) const {
  return weight > 0 ? least_energy_ - std::log(weight) : HUGE_VAL;
}

}  // namespace stanpede::inference
