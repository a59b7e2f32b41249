#include "inference/diagnostics/differences.hpp"

#include <algorithm>

namespace stanpede::inference {

Vector difference_gradient(Evaluator& evaluator, std::span<const double> point, double step) {
  const size_t size = point.size();
  Vector values(2 * size);
  // Point k moves coordinate k up, and point `size + k` moves it down.
  const auto move = [&](int index, std::span<double> to) {
    std::ranges::copy(point, to.begin());
    to[index % size] += index < std::ssize(point) ? step : -step;
  };
  evaluator.evaluate(static_cast<int>(values.size()), move,
                     [&](int k, const Evaluation& evaluation) { values[k] = evaluation.log_density; });
  Vector gradient(size);
  for (size_t k = 0; k < size; ++k) gradient[k] = (values[k] - values[size + k]) / (2 * step);
  return gradient;
}

}  // namespace stanpede::inference
