#include "inference/hamiltonian.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stanpede::inference {

void add_scaled(Vector& sum, double factor, const Vector& term) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
}

void Metric::draw_momentum(RandomStream& random, Motion& motion) const {
  for (size_t i = 0; i < inverse.size(); ++i) motion.momentum[i] = random.normal() / std::sqrt(inverse[i]);
}

void Metric::update_velocity(Motion& motion) const {
  for (size_t i = 0; i < inverse.size(); ++i) motion.velocity[i] = inverse[i] * motion.momentum[i];
}

double Particle::launch(const Position& start, const Metric& metric, RandomStream& random) {
  position = start;
  metric.draw_momentum(random, motion);
  metric.update_velocity(motion);
  return energy();
}

void Particle::begin_leapfrog(double step, const Metric& metric) {
  kick(step / 2, metric);
  add_scaled(position.point, step, motion.velocity);
}

double Particle::end_leapfrog(double step, const Metric& metric, const Evaluation& evaluation) {
  if (!std::isfinite(evaluation.log_density)) return HUGE_VAL;
  position.log_density = evaluation.log_density;
  std::copy(evaluation.gradient.begin(), evaluation.gradient.end(), position.gradient.begin());
  kick(step / 2, metric);
  const double total = energy();
  return std::isnan(total) ? HUGE_VAL : total;
}

void Particle::kick(double time, const Metric& metric) {
  add_scaled(motion.momentum, time, position.gradient);
  metric.update_velocity(motion);
}

double Particle::energy() const {
  const Vector& momentum = motion.momentum;
  return std::transform_reduce(momentum.begin(), momentum.end(), motion.velocity.begin(), 0.0) / 2 -
         position.log_density;
}

}  // namespace stanpede::inference
