#include "inference/differences.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "inference/vector_loops.hpp"

namespace stanpede::inference {
namespace {

// Point k moves coordinate k up, and point `size + k` moves it down.
Evaluator::Fill moved(std::span<const double> point, std::span<const double> steps) {
  return [=](int index, std::span<double> to) {
    const size_t k = index % point.size();
    std::ranges::copy(point, to.begin());
    to[k] += index < std::ssize(point) ? steps[k] : -steps[k];
  };
}

// Row k is the change in the gradient along coordinate k.
RowMatrix gradient_differences(Evaluator& evaluator, std::span<const double> point, const Vector& steps) {
  const size_t size = point.size();
  RowMatrix rows(size, size);
  const Evaluator::Fill fill = moved(point, steps);
  for (const int first : {0, static_cast<int>(size)}) {  // in turn, since both add to the same row
    evaluator.evaluate(
        static_cast<int>(size), [&](int k, std::span<double> to) { fill(first + k, to); },
        [&](int k, const Evaluation& evaluation) {
          const double sign = !is_finite(evaluation) ? NAN : first == 0 ? 1 : -1;
          add_multiple(sign, evaluation.gradient, rows[k]);
        });
  }
  for (size_t k = 0; k < size; ++k) {
    const double width = (point[k] + steps[k]) - (point[k] - steps[k]);
    for (double& element : rows[k]) element /= width;
  }
  return rows;
}

}  // namespace

Vector difference_gradient(Evaluator& evaluator, std::span<const double> point, double step) {
  const size_t size = point.size();
  const Vector steps(size, step);
  Vector values(2 * size);
  evaluator.evaluate(static_cast<int>(values.size()), moved(point, steps),
                     [&](int k, const Evaluation& evaluation) { values[k] = evaluation.log_density; });
  Vector gradient(size);
  for (size_t k = 0; k < size; ++k) gradient[k] = (values[k] - values[size + k]) / (2 * step);
  return gradient;
}

RowMatrix difference_hessian(Evaluator& evaluator, std::span<const double> point) {
  const size_t size = point.size();
  Vector steps(size);
  for (size_t k = 0; k < size; ++k) steps[k] = std::cbrt(DBL_EPSILON) * std::max(std::abs(point[k]), 1.0);
  RowMatrix hessian = gradient_differences(evaluator, point, steps);
  for (size_t row = 0; row < size; ++row) {
    for (size_t column = 0; column < row; ++column) {
      double& below = hessian[row][column];
      double& above = hessian[column][row];
      below = above = (below + above) / 2;
    }
  }
  return hessian;
}

}  // namespace stanpede::inference
