#include "inference/adaptation/low_rank.hpp"

#include <algorithm>
#include <cmath>

#include "inference/hmc/vector_loops.hpp"

namespace stanpede::inference {
namespace {

// The weight, in draws, with which the estimate is pulled towards the diagonal metric.
constexpr double kPriorDraws = 1e-3;

// Variances within this factor of 1 are left alone.
constexpr double kTolerated = 2;
constexpr double kToleratedInLeading = 5;

// Eigenvalues this far below the largest are rounding.
constexpr double kNegligible = 1e-10;

// Processor cycles in a leapfrog step, for each coordinate of each direction.
constexpr double kDirectionWork = 2;

// Cycles in all the fits of a warm-up: times the cube of a matrix's size, and times a product's three sizes.
constexpr double kSpectraWork = 48;
constexpr double kProductsWork = 16;

// What the fits may cost: a third of a typical chain.
constexpr double kAffordableSteps = 10'000;

// Beyond this, the draws span too little of the space.
constexpr size_t kMostCoordinates = 1000;

// The leading directions that are sought, and the rounds of the power method. The last few are never
// corrected, since they stand for all that were not sought.
constexpr size_t kLeadingDirections = 12;
constexpr size_t kUncorrectedDirections = 4;
constexpr int kPowerRounds = 2;

// The points over `scale`, then the gradients times it, each centred, one in each row.
RowMatrix centred_rows(const Vector& scale, DrawRange draws) {
  const size_t count = draws.size();
  Position mean(scale.size());
  for (const Position& draw : draws) {
    add_multiple(1.0 / static_cast<double>(count), draw.point, mean.point);
    add_multiple(1.0 / static_cast<double>(count), draw.gradient, mean.gradient);
  }
  RowMatrix rows(2 * count, scale.size());
  for (size_t n = 0; n < count; ++n) {
    const Position& draw = draws[static_cast<ptrdiff_t>(n)];
    for (size_t i = 0; i < scale.size(); ++i) {
      rows[n][i] = (draw.point[i] - mean.point[i]) / scale[i];
      rows[count + n][i] = (draw.gradient[i] - mean.gradient[i]) * scale[i];
    }
  }
  return rows;
}

// Orthonormal rows with the span of the given ones.
std::optional<RowMatrix> basis_of(const RowMatrix& rows) {
  const std::optional<Spectrum> gram = spectrum_of(product(rows, transposed(rows)));
  if (!gram) return std::nullopt;
  RowMatrix weights(0, rows.rows);
  for (size_t k = 0; k < rows.rows; ++k) {
    if (gram->values[k] <= std::max(kNegligible * gram->values.back(), 0.0)) continue;
    ++weights.rows;
    for (const double value : gram->vectors[k]) weights.values.push_back(value / std::sqrt(gram->values[k]));
  }
  return product(weights, rows);
}

// Where the diagonal metric fits, a point and its gradient cancel. So their sums' principal components are
// the directions where it does not, be they wide or narrow, and most of the other coordinates' noise is gone.
RowMatrix leading_basis_of(const RowMatrix& rows) {
  RowMatrix sums(rows.rows / 2, rows.columns);
  for (size_t n = 0; n < sums.rows; ++n) {
    for (const size_t row : {n, sums.rows + n}) add_multiple(1, rows[row], sums[n]);
  }
  // It starts from sums of runs of draws, in which slow directions stand out.
  RowMatrix basis(kLeadingDirections, rows.columns);
  for (size_t n = 0; n < sums.rows; ++n) add_multiple(1, sums[n], basis[n * basis.rows / sums.rows]);
  for (int round = 0; round < kPowerRounds && basis.rows > 0; ++round)
    basis = orthonormal_basis(product(transposed(product(sums, transposed(basis))), sums));
  return basis;
}

RowMatrix scatter_of(const RowMatrix& rows, size_t first, size_t count) {
  RowMatrix part(count, rows.columns);
  std::copy_n(rows[first].begin(), part.values.size(), part.values.begin());
  RowMatrix scatter = product(transposed(part), part);
  for (size_t i = 0; i < scatter.rows; ++i) scatter[i][i] += kPriorDraws;
  return scatter;
}

// The Fisher divergence is least for the covariance S with S G S = X, where X and G are the scatters of the
// points and the gradients. With G = R'R its inverse is R' (R X R')^(-1/2) R, whose spectrum this gives.
std::optional<Spectrum> best_precision(const RowMatrix& rows) {
  const size_t count = rows.rows / 2;
  const std::optional<RowMatrix> root = cholesky_factor(scatter_of(rows, count, count));
  if (!root) return std::nullopt;
  const std::optional<Spectrum> inner =
      spectrum_of(product(product(*root, scatter_of(rows, 0, count)), transposed(*root)));
  if (!inner) return std::nullopt;
  RowMatrix half = product(inner->vectors, *root);
  for (size_t k = 0; k < half.rows; ++k) {
    const double weight = std::pow(std::max(inner->values[k], kPriorDraws * kPriorDraws), -0.25);
    for (double& value : half[k]) value *= weight;
  }
  return spectrum_of(product(transposed(half), half));
}

// A trajectory takes steps in proportion to the ratio of the widest scale to the narrowest. This picks the
// ends of the ascending precisions whose correction makes it cheapest.
std::vector<size_t> worthwhile_directions(const Vector& precisions, bool is_full, size_t dimension,
                                          StepWork step) {
  const double direction_work = kDirectionWork * static_cast<double>(dimension);
  // A few leading directions are far from sure, so they must stand out more. A narrow one is no burden until
  // it would limit the step, which among many coordinates is short already.
  const double least_free = 1 / (is_full ? kTolerated : kToleratedInLeading);
  const double most_free =
      std::max(kTolerated, is_full ? 0 : std::sqrt(static_cast<double>(dimension)) / 1.5);
  const size_t most_chosen =
      is_full ? precisions.size() : std::min(precisions.size(), kLeadingDirections - kUncorrectedDirections);
  const size_t size = precisions.size();
  const auto work = [&](size_t low, size_t high) {
    const bool all = low + high == size;
    const double least = std::min(all ? 1 : precisions[low], least_free);
    const double most = std::max(all ? 1 : precisions[size - 1 - high], most_free);
    const auto count = static_cast<double>(low + high);
    return std::sqrt(most / least) * (step.plain + step.of_loops(count * direction_work, count > 0 ? 1 : 0));
  };
  size_t best_low = 0;
  size_t best_high = 0;
  for (size_t low = 0; low <= most_chosen; ++low) {
    for (size_t high = 0; low + high <= most_chosen; ++high) {
      if (work(low, high) >= work(best_low, best_high)) continue;
      best_low = low;
      best_high = high;
    }
  }
  std::vector<size_t> chosen;
  for (size_t k = 0; k < size; ++k) {
    if (k < best_low || k >= size - best_high) chosen.push_back(k);
  }
  return chosen;
}

}  // namespace

Metric fit_low_rank(const Vector& scale, DrawRange draws, StepWork work, bool is_full) {
  RowMatrix rows = centred_rows(scale, draws);
  // With more coordinates than rows, the work is done in the rows' span.
  std::optional<RowMatrix> basis;
  if (!is_full || rows.columns > rows.rows) basis = is_full ? basis_of(rows) : leading_basis_of(rows);
  if (basis) rows = product(rows, transposed(*basis));
  const bool sound = rows.columns > 0 && rows.columns <= rows.rows;
  const std::optional<Spectrum> precision = sound ? best_precision(rows) : std::nullopt;
  if (!precision || precision->values.front() <= 0) return Metric::low_rank(scale, {}, {});

  RowMatrix directions(0, rows.columns);
  Vector stretches;
  for (const size_t k : worthwhile_directions(precision->values, is_full, scale.size(), work)) {
    ++directions.rows;
    directions.values.insert(directions.values.end(), precision->vectors[k].begin(),
                             precision->vectors[k].end());
    stretches.push_back(1 / std::sqrt(precision->values[k]));
  }
  return Metric::low_rank(scale, basis ? product(directions, *basis) : directions, stretches);
}

bool low_rank_pays(size_t dimension, double step_work) {
  const auto size = static_cast<double>(std::min(dimension, 2 * kMostFittedDraws));
  const double work =
      size * (kSpectraWork * size * size + kProductsWork * kMostFittedDraws * static_cast<double>(dimension));
  return dimension <= kMostCoordinates && work <= kAffordableSteps * step_work;
}

}  // namespace stanpede::inference
