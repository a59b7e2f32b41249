#include "inference/hmc/metric.hpp"

#include <fmt/core.h>

#include <cmath>

#include "inference/hmc/vector_loops.hpp"
#include "support/archive.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

// Files often hold a metric to a few digits only.
constexpr double kAsymmetryAllowed = 1e-6;

void check_diagonal(size_t index, double value) {
  if (value > 0 && std::isfinite(value)) return;
  throw InputError(
      fmt::format("element {} of the inverse metric's diagonal is {}, but must be positive and finite",
                  index + 1, value));
}

void check_symmetry(const RowMatrix& matrix) {
  for (size_t i = 0; i < matrix.rows; ++i) {
    check_diagonal(i, matrix[i][i]);
    for (size_t j = 0; j < i; ++j) {
      const double allowed = kAsymmetryAllowed * std::sqrt(matrix[i][i]) * std::sqrt(matrix[j][j]);
      if (std::abs(matrix[i][j] - matrix[j][i]) <= allowed) continue;
      throw InputError(
          fmt::format("the inverse metric must be symmetric, but [{0}, {1}] is {2} and [{1}, {0}] is {3}",
                      i + 1, j + 1, matrix[i][j], matrix[j][i]));
    }
  }
}

}  // namespace

Metric Metric::diagonal(size_t dimension, Vector inverse) {
  if (inverse.size() != dimension) {
    throw InputError(fmt::format(
        "a diagonal inverse metric needs one value for each of the {} unconstrained parameters, but has {}",
        dimension, inverse.size()));
  }
  Metric metric(dimension);
  for (size_t i = 0; i < dimension; ++i) {
    check_diagonal(i, inverse[i]);
    metric.scale[i] = std::sqrt(inverse[i]);
  }
  metric.inverse = std::move(inverse);
  return metric;
}

Metric Metric::dense(size_t dimension, Vector inverse) {
  if (inverse.size() != dimension * dimension) {
    throw InputError(fmt::format(
        "a dense inverse metric needs {0} x {0} values for the {0} unconstrained parameters, but has {1}",
        dimension, inverse.size()));
  }
  RowMatrix matrix(dimension, dimension);
  matrix.values = std::move(inverse);
  check_symmetry(matrix);
  std::optional<RowMatrix> factor = cholesky_factor(matrix);
  if (!factor) throw InputError("the inverse metric is not positive definite");
  Metric metric(dimension);
  metric.inverse = std::move(matrix.values);
  metric.triangle = std::move(*factor);
  return metric;
}

Metric Metric::low_rank(Vector scale, RowMatrix directions, Vector stretches) {
  Metric metric(scale.size());
  metric.shifts = directions;
  for (size_t k = 0; k < directions.rows; ++k) {
    for (size_t i = 0; i < scale.size(); ++i) {
      metric.shifts[k][i] *= scale[i] * (stretches[k] - 1);
      metric.inverse[i] += (stretches[k] * stretches[k] - 1) * directions[k][i] * directions[k][i];
    }
  }
  for (size_t i = 0; i < scale.size(); ++i) metric.inverse[i] *= scale[i] * scale[i];
  metric.scale = std::move(scale);
  metric.directions = std::move(directions);
  metric.stretches = std::move(stretches);
  return metric;
}

void Metric::whiten(const Vector& gradient, Vector& force) const {
  const size_t size = scale.size();
  if (triangle.rows > 0) {
    for (size_t k = 0; k < size; ++k)
      force[k] = dot_product(triangle[k].subspan(k), std::span(gradient).subspan(k));
    return;
  }
#pragma omp simd
  for (size_t i = 0; i < size; ++i) force[i] = scale[i] * gradient[i];
  for (size_t k = 0; k < directions.rows; ++k)
    add_multiple(dot_product(shifts[k], gradient), directions[k], force);
}

void Metric::move(double step, const Vector& momentum, Vector& point) const {
  const size_t size = scale.size();
  if (triangle.rows > 0) {
    for (size_t k = 0; k < size; ++k)
      add_multiple(step * momentum[k], triangle[k].subspan(k), std::span(point).subspan(k));
    return;
  }
#pragma omp simd
  for (size_t i = 0; i < size; ++i) point[i] += step * scale[i] * momentum[i];
  for (size_t k = 0; k < directions.rows; ++k)
    add_multiple(step * dot_product(directions[k], momentum), shifts[k], point);
}

Vector Metric::unwhitened(const Vector& momentum) const {
  Vector result = momentum;
  for (size_t k = triangle.rows; k-- > 0;) {
    result[k] -= dot_product(triangle[k].subspan(k + 1), std::span(result).subspan(k + 1));
    result[k] /= triangle[k][k];
  }
  for (size_t k = 0; k < directions.rows; ++k) {
    add_multiple((1 / stretches[k] - 1) * dot_product(directions[k], momentum), directions[k], result);
  }
  for (size_t i = 0; i < result.size(); ++i) result[i] /= scale[i];
  return result;
}

void Metric::archive(const Archive& archive) {
  const size_t size = scale.size();
  archive.numbers("scale", scale);
  if (triangle.rows > 0) {
    archive.numbers("triangle", triangle.values);
  } else {
    archive.rows("stretches", stretches, 1, size);
    if (archive.restores()) directions = RowMatrix(stretches.size(), size);
    archive.numbers("directions", directions.values);
    if (archive.restores()) *this = low_rank(scale, directions, stretches);
  }
  archive.numbers("inverse", inverse);
}

}  // namespace stanpede::inference
