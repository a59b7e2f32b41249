#include "inference/hmc/hamiltonian.hpp"

#include <cmath>

#include "inference/hmc/vector_loops.hpp"
#include "support/archive.hpp"

namespace stanpede::inference {

void Position::archive(const Archive& archive) {
  archive.numbers("point", point);
  archive.numbers("gradient", gradient);
  archive.number("log_density", log_density);
}

void Transition::follow(const Transition& earlier, int count) {
  acceptance += (earlier.acceptance - acceptance) * count / (count + 1);
  symmetric_acceptance += (earlier.symmetric_acceptance - symmetric_acceptance) * count / (count + 1);
  depth = std::max(depth, earlier.depth);
  leapfrogs += earlier.leapfrogs;
  divergent = divergent || earlier.divergent;
  mended_steps += earlier.mended_steps;
  failed_steps += earlier.failed_steps;
}

void Transition::archive(const Archive& archive) {
  archive.number("acceptance", acceptance);
  archive.number("symmetric_acceptance", symmetric_acceptance);
  archive.count("depth", depth, kDeepestTree);
  archive.count("leapfrogs", leapfrogs);
  archive.flag("divergent", divergent);
  archive.count("mended_steps", mended_steps);
  archive.count("failed_steps", failed_steps);
}

void Transition::add_acceptance(double energy_error) {
  const double ratio = std::exp(-std::abs(energy_error));
  acceptance += energy_error > 0 ? ratio : 1;
  symmetric_acceptance += 2 * ratio / (1 + ratio);
}

double draw_momentum(Vector& momentum, RandomStream& random) {
  for (double& value : momentum) value = random.normal();
  return dot_product(momentum, momentum) / 2;
}

double Particle::launch(const Position& start, const Metric& metric, RandomStream& random) {
  position = start;
  if (!metric.is_diagonal()) {
    force.resize(momentum.size());
    metric.whiten(position.gradient, force);
  }
  return draw_momentum(momentum, random) - position.log_density;
}

void Particle::begin_leapfrog(double step, const Metric& metric) {
  if (!metric.is_diagonal()) {
    add_multiple(step / 2, force, momentum);
    return metric.move(step, momentum, position.point);
  }
  const size_t size = momentum.size();
#pragma omp simd
  for (size_t i = 0; i < size; ++i) {
    momentum[i] += step / 2 * metric.scale[i] * position.gradient[i];
    position.point[i] += step * metric.scale[i] * momentum[i];
  }
}

double Particle::end_leapfrog(double step, const Metric& metric, const Evaluation& evaluation, double grid) {
  if (!std::isfinite(evaluation.log_density)) return HUGE_VAL;
  position.log_density = evaluation.log_density;
  double squares = 0;
  if (metric.is_diagonal()) {
    const size_t size = momentum.size();
#pragma omp simd reduction(+ : squares)
    for (size_t i = 0; i < size; ++i) {
      position.gradient[i] = evaluation.gradient[i];
      momentum[i] += step / 2 * metric.scale[i] * position.gradient[i];
      squares += (momentum[i] * momentum[i] + grid) - grid;
    }
  } else {
    position.gradient.assign(evaluation.gradient.begin(), evaluation.gradient.end());
    metric.whiten(position.gradient, force);
    add_multiple(step / 2, force, momentum);
    squares = dot_product(momentum, momentum);
  }
  return std::isnan(squares) ? HUGE_VAL : squares / 2 - position.log_density;
}

}  // namespace stanpede::inference
