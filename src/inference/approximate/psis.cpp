#include "inference/approximate/psis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stanpede::inference {
namespace {

constexpr size_t kShortestTail = 5;

// Ratios this close differ by little but rounding, as when the approximation is exact.
constexpr double kFlatTail = 1e-3;

// The prior on the shape is worth this many values, at a shape of a half.
constexpr double kPriorWeight = 10;

struct Pareto {
  double shape;
  double scale;

  double quantile(double p) const { return scale * std::expm1(-shape * std::log1p(-p)) / shape; }
};

// Zhang and Stephens (2009): the posterior mean of theta = -shape / scale, on a grid. `excesses` rise.
Pareto fit_pareto(const std::vector<double>& excesses) {
  const auto count = static_cast<double>(excesses.size());
  const auto shape_at = [&](double theta) {
    double sum = 0;
    for (const double excess : excesses) sum += std::log1p(-theta * excess);
    return sum / count;
  };
  const double quartile = excesses[(excesses.size() + 2) / 4 - 1];
  const int points = 30 + static_cast<int>(std::sqrt(count));
  std::vector<double> thetas;
  std::vector<double> likelihoods;
  for (int k = 0; k < points; ++k) {
    const double theta =
        thetas.emplace_back(1 / excesses.back() + (1 - std::sqrt(points / (k + 0.5))) / (3 * quartile));
    const double shape = shape_at(theta);
    likelihoods.push_back(count * (std::log(-theta / shape) - shape - 1));
  }
  const double highest = std::ranges::max(likelihoods);
  double mass = 0;
  double moment = 0;
  for (int k = 0; k < points; ++k) {
    const double weight = std::exp(likelihoods[k] - highest);
    mass += weight;
    moment += weight * thetas[k];
  }
  const double theta = moment / mass;
  const double shape = shape_at(theta);
  return {(shape * count + kPriorWeight / 2) / (count + kPriorWeight), -shape / theta};
}

}  // namespace

SmoothedWeights smooth_weights(std::span<const double> log_ratios) {
  double highest = -HUGE_VAL;
  for (const double ratio : log_ratios) highest = std::isfinite(ratio) ? std::max(highest, ratio) : highest;
  std::vector<double> weights;
  for (const double ratio : log_ratios)
    weights.push_back(std::isfinite(ratio) ? std::exp(ratio - highest) : 0);

  const size_t length = std::min(weights.size() / 5, static_cast<size_t>(3 * std::sqrt(weights.size())));
  if (length < kShortestTail) return {weights, NAN};
  std::vector<size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t k) { return std::pair(weights[k], k); });
  const std::span<const size_t> tail = std::span(order).last(length);
  const double cutoff = weights[order[order.size() - length - 1]];
  if (1 - cutoff < kFlatTail) return {weights, NAN};
  std::vector<double> excesses;
  for (const size_t k : tail) excesses.push_back(weights[k] - cutoff);

  const Pareto fit = fit_pareto(excesses);
  if (!std::isfinite(fit.shape)) return {weights, HUGE_VAL};  // most of the tail is nothing beside its top
  for (size_t k = 0; k < length; ++k)
    weights[tail[k]] =
        std::min(cutoff + fit.quantile((static_cast<double>(k) + 0.5) / static_cast<double>(length)), 1.0);
  return {weights, fit.shape};
}

std::vector<int> resample(std::span<const double> weights, int count, RandomStream random) {
  std::vector<double> sums(weights.size());
  std::partial_sum(weights.begin(), weights.end(), sums.begin());
  std::vector<int> picks(count);
  for (int& pick : picks)
    pick = static_cast<int>(std::ranges::lower_bound(sums, random.uniform() * sums.back()) - sums.begin());
  std::ranges::sort(picks);
  return picks;
}

}  // namespace stanpede::inference
