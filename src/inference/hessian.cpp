#include "inference/hessian.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/memory.hpp"

namespace stanpede::inference {

void check_room_for_hessians(int dimension, double count) try {
  const double bytes = count * dimension * dimension * sizeof(double);
  check_room_for(bytes);
  if (bytes > address_space_left()) throw AllocationFailure(bytes);
} catch (const std::bad_alloc& failure) {
  throw OutOfMemory(failure, fmt::format("a Hessian of {0} by {0}", dimension),
                    "A Hessian, Newton's method and Laplace's method need the square of the number of "
                    "parameters. A Hessian-vector product, L-BFGS and Pathfinder do not.");
}

void HessianEvaluator::multiply(int count, const Fill& fill, const Take& take) {
  const size_t size = evaluator_.dimension() / 2;
  evaluator_.evaluate(
      count, [&](int k, std::span<double> both) { fill(k, both.first(size), both.last(size)); },
      [&](int k, const Evaluation& along) {
        // The slope along the direction stands in for the log density, and is finite unless something failed.
        if (!std::isfinite(along.log_density)) return take(k, Vector(size, NAN));
        take(k, along.gradient.first(size));
      });
}

Vector HessianEvaluator::times(std::span<const double> point, std::span<const double> direction) {
  Vector result;
  multiply(
      1,
      [&](int, std::span<double> at, std::span<double> along) {
        std::ranges::copy(point, at.begin());
        std::ranges::copy(direction, along.begin());
      },
      [&](int, std::span<const double> product) { result.assign(product.begin(), product.end()); });
  return result;
}

void HessianEvaluator::evaluate(std::span<const double> point, std::span<double> hessian) {
  const size_t size = point.size();
  multiply(
      static_cast<int>(size),
      [&](int k, std::span<double> at, std::span<double> along) {
        std::ranges::copy(point, at.begin());
        std::ranges::fill(along, 0);
        along[k] = 1;
      },
      [&](int k, std::span<const double> product) { std::ranges::copy(product, &hessian[k * size]); });
  // The two halves differ by rounding, and by a solver's tolerance.
  for (size_t row = 0; row < size; ++row) {
    for (size_t column = 0; column < row; ++column) {
      double& below = hessian[(row * size) + column];
      double& above = hessian[(column * size) + row];
      below = above = (below + above) / 2;
    }
  }
}

RowMatrix HessianEvaluator::at(std::span<const double> point) {
  RowMatrix hessian(point.size(), point.size());
  evaluate(point, hessian.values);
  return hessian;
}

}  // namespace stanpede::inference
