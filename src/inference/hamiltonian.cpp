#include "inference/hamiltonian.hpp"

#include <cmath>

namespace stanpede::inference {

double Particle::launch(const Position& start, const Metric& metric, RandomStream& random) {
  position = start;
  double squares = 0;
  for (size_t i = 0; i < momentum.size(); ++i) {
    const double normal = random.normal();
    momentum[i] = normal / std::sqrt(metric.inverse[i]);
    squares += normal * normal;
  }
  return squares / 2 - position.log_density;
}

void Particle::begin_leapfrog(double step, const Metric& metric) {
  const size_t size = momentum.size();
#pragma omp simd
  for (size_t i = 0; i < size; ++i) {
    momentum[i] += step / 2 * position.gradient[i];
    position.point[i] += step * metric.inverse[i] * momentum[i];
  }
}

double Particle::end_leapfrog(double step, const Metric& metric, const Evaluation& evaluation) {
  if (!std::isfinite(evaluation.log_density)) return HUGE_VAL;
  position.log_density = evaluation.log_density;
  const size_t size = momentum.size();
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (size_t i = 0; i < size; ++i) {
    position.gradient[i] = evaluation.gradient[i];
    momentum[i] += step / 2 * position.gradient[i];
    squares += metric.inverse[i] * momentum[i] * momentum[i];
  }
  return std::isnan(squares) ? HUGE_VAL : squares / 2 - position.log_density;
}

}  // namespace stanpede::inference
