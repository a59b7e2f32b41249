#include "inference/hmc/static_path.hpp"

#include <algorithm>
#include <cmath>

namespace stanpede::inference {

void StaticPath::begin(const Position& start, const Metric& metric, double step_size,
                       const RandomStream& random) {
  random_ = random;
  const double energy = particle_.launch(start, metric, random_);
  selected_momentum_ = particle_.momentum;
  transition_ = {.log_density = start.log_density, .step_size = step_size, .energy = energy};
  particle_.begin_leapfrog(step_size, metric);
}

bool StaticPath::advance(const Evaluation& evaluation, const Metric& metric, Position& selected) {
  const double energy = particle_.end_leapfrog(transition_.step_size, metric, evaluation);
  const double steps = std::min(std::floor(duration_ / transition_.step_size), double{1 << kDeepestTree});
  energy_error_ = energy - transition_.energy;
  transition_.divergent = std::isinf(energy);
  if (++transition_.leapfrogs < steps && !transition_.divergent) {
    particle_.begin_leapfrog(transition_.step_size, metric);
    return false;
  }
  transition_.add_acceptance(energy_error_);
  if (random_.uniform() < transition_.acceptance) {
    selected = particle_.position;
    selected_momentum_ = particle_.momentum;
    transition_.log_density = selected.log_density;
    transition_.energy = energy;
  }
  return true;
}

}  // namespace stanpede::inference
