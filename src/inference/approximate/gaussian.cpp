#include "inference/approximate/gaussian.hpp"

#include <cmath>
#include <numbers>

#include "inference/hmc/vector_loops.hpp"

namespace stanpede::inference {

double Gaussian::draw(RandomStream random, std::span<double> point, Vector* z) const {
  for (double& element : point) element = random.normal();
  if (z != nullptr) z->assign(point.begin(), point.end());
  const double exponent = -dot_product(point, point) / 2;
  scale(point);
  add_multiple(1, mean, point);
  return exponent;
}

double Gaussian::log_density_at_mean() const {
  return -log_determinant - static_cast<double>(mean.size()) * std::log(2 * std::numbers::pi) / 2;
}

LogDensities log_densities(Evaluator& evaluator, const Gaussian& gaussian, const Sample& sample, int count) {
  LogDensities values{Vector(count), Vector(count)};
  evaluator.evaluate(
      count,
      [&](int k, std::span<double> point) { values.exponents[k] = gaussian.draw(sample.stream(k), point); },
      [&](int k, const Evaluation& evaluation) { values.target[k] = evaluation.log_density; });
  return values;
}

}  // namespace stanpede::inference
