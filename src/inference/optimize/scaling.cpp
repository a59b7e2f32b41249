#include "inference/optimize/scaling.hpp"

#include <algorithm>
#include <cmath>

namespace stanpede::inference {
namespace {

constexpr int kProbes = 4;  // in each round
constexpr int kMostRounds = 12;
constexpr double kProbeLength = 1e-2;  // in scales
constexpr double kFirstScale = 1e-2;   // times one plus the coordinate's size
constexpr double kMostChange = 1e3;    // of a scale in one round
constexpr double kSettledChange = 4;

// A probe may move a coordinate by more than this, times one plus its size, only while that does no harm.
constexpr double kSafeMove = 0.1;
constexpr double kHarm = 1e4;  // the growth of the largest row in one round

// The size of each row of the scaled Hessian, from the change in the gradient along random directions.
// Infinite if the density is not finite at one of them.
Vector row_sizes(Evaluator& evaluator, const Position& position, const Vector& scales, int round) {
  const size_t size = scales.size();
  RowMatrix changes(kProbes, size);
  evaluator.evaluate(
      kProbes,
      [&](int probe, std::span<double> point) {
        RandomStream random(0, kForApproximations, probe, round);
        for (size_t k = 0; k < size; ++k)
          point[k] = position.point[k] + kProbeLength * scales[k] * random.normal();
      },
      [&](int probe, const Evaluation& there) {
        const bool is_of_use = is_finite(there);
        for (size_t k = 0; k < size; ++k)
          changes[probe][k] = is_of_use ? there.gradient[k] - position.gradient[k] : HUGE_VAL;
      });
  Vector rows(size);
  for (size_t k = 0; k < size; ++k) {
    for (int probe = 0; probe < kProbes; ++probe) rows[k] += std::pow(changes[probe][k] * scales[k], 2);
    rows[k] = std::sqrt(rows[k] / kProbes) / kProbeLength;
  }
  return rows;
}

}  // namespace

// Equilibrates the Hessian without forming it (Bradley and Murray, 2011): each round divides a scale by the
// root of its row's size.
MeasuredVariances measure_variances(Evaluator& evaluator, const Position& position) {
  const size_t size = position.point.size();
  const auto extent = [&](size_t k) { return 1 + std::abs(position.point[k]); };
  Vector scales(size);
  for (size_t k = 0; k < size; ++k) scales[k] = kFirstScale * extent(k);
  Vector limits(size, HUGE_VAL);
  double largest = HUGE_VAL;  // of the rows, in the last round that counted
  int rounds = 0;
  bool is_settled = false;
  while (!is_settled && rounds < kMostRounds) {
    const Vector rows = row_sizes(evaluator, position, scales, rounds++);
    const double now = std::ranges::max(rows);
    // In a flat tail, as of a scale near 0, a probe grows until it overflows, and would spoil all the rows.
    bool went_too_far = false;
    for (size_t k = 0; k < size && now >= kHarm * std::max(largest, 1.0); ++k) {
      const double safe = kSafeMove * extent(k) / kProbeLength;
      if (scales[k] <= safe) continue;
      scales[k] = limits[k] = safe;
      went_too_far = true;
    }
    if (went_too_far) continue;
    largest = now;
    is_settled = true;
    for (size_t k = 0; k < size; ++k) {
      const double change =
          std::min(std::clamp(1 / std::sqrt(rows[k]), 1 / kMostChange, kMostChange), limits[k] / scales[k]);
      scales[k] *= change;
      is_settled &= 1 / kSettledChange < change && change < kSettledChange;
    }
  }
  for (double& scale : scales) scale *= scale;
  return {std::move(scales), rounds * kProbes};
}

Vector scale_to_unit_diagonal(RowMatrix& matrix) {
  Vector scales(matrix.rows, 1.0);
  for (size_t k = 0; k < matrix.rows; ++k) {
    if (matrix[k][k] != 0) scales[k] = 1 / std::sqrt(std::abs(matrix[k][k]));
  }
  for (size_t row = 0; row < matrix.rows; ++row) {
    for (size_t column = 0; column < matrix.rows; ++column)
      matrix[row][column] = matrix[row][column] * scales[row] * scales[column];
  }
  return scales;
}

}  // namespace stanpede::inference
