#include "inference/diagnostics/separation.hpp"

#include <algorithm>
#include <cmath>

namespace stanpede::inference {
namespace {

// Shorter chains leave gaps by chance: between their quartiles, and below the second, between their extremes.
constexpr size_t kFewestForQuartiles = 100;
constexpr size_t kFewestDraws = 8;

constexpr size_t kMostStretches = 10;
constexpr size_t kShortestStretch = 50;
// Between medians, in interquartile ranges of the typical stretch. For a normal it is 5.4 standard
// deviations.
constexpr double kFarApart = 4;

bool are_finite(std::span<const double> draws) {
  return std::ranges::all_of(draws, [](double x) { return std::isfinite(x); });
}

// Reorders the values.
double order_statistic(std::vector<double>& values, size_t rank) {
  std::ranges::nth_element(values, values.begin() + static_cast<ptrdiff_t>(rank));
  return values[rank];
}

struct Range {
  double low;
  double high;
  int chain;
};

Range range_of(std::span<const double> draws, int chain) {
  std::vector<double> values(draws.begin(), draws.end());
  const size_t trimmed = values.size() < kFewestForQuartiles ? 0 : values.size() / 4;
  return {order_statistic(values, trimmed), order_statistic(values, values.size() - 1 - trimmed), chain};
}

}  // namespace

std::vector<int> chains_apart(std::span<const double> draws, int chains) {
  const size_t length = draws.size() / chains;
  if (length < kFewestDraws || !are_finite(draws)) return {};
  std::vector<Range> ranges(chains);
  for (int chain = 0; chain < chains; ++chain)
    ranges[chain] = range_of(draws.subspan(chain * length, length), chain);
  std::ranges::sort(ranges, {}, &Range::low);

  int below = 0;  // the chains under the widest gap
  double widest = 0;
  double reach = ranges.front().high;
  for (int next = 1; next < chains; ++next) {
    if (ranges[next].low - reach > widest) {
      widest = ranges[next].low - reach;
      below = next;
    }
    reach = std::max(reach, ranges[next].high);
  }
  std::vector<int> apart;
  for (const Range& range :
       2 * below <= chains ? std::span(ranges).first(below) : std::span(ranges).subspan(below))
    apart.push_back(range.chain);
  std::ranges::sort(apart);
  return apart;
}

std::vector<bool> stretches_apart(std::span<const double> draws, int chains) {
  const size_t stretches = chains * std::min(kMostStretches, draws.size() / chains / kShortestStretch);
  if (chains < 2 || stretches == 0 || !are_finite(draws)) return {};
  const auto start_of = [&](size_t stretch) {
    return static_cast<ptrdiff_t>(stretch * draws.size() / stretches);
  };
  std::vector<double> medians(stretches);
  std::vector<double> spreads(stretches);
  for (size_t k = 0; k < stretches; ++k) {
    std::vector<double> values(draws.begin() + start_of(k), draws.begin() + start_of(k + 1));
    medians[k] = order_statistic(values, values.size() / 2);
    spreads[k] = order_statistic(values, 3 * values.size() / 4) - order_statistic(values, values.size() / 4);
  }
  std::vector<double> ordered = medians;
  const double centre = order_statistic(ordered, stretches / 2);
  const double far = kFarApart * order_statistic(spreads, stretches / 2);
  const double furthest =
      std::ranges::max(medians, {}, [&](double median) { return std::abs(median - centre); });
  if (far == 0 || std::abs(furthest - centre) <= far) return {};
  std::vector<bool> apart(draws.size());
  for (size_t k = 0; k < stretches; ++k) {
    if ((furthest < centre ? centre - medians[k] : medians[k] - centre) > far)
      std::fill(apart.begin() + start_of(k), apart.begin() + start_of(k + 1), true);
  }
  return apart;
}

}  // namespace stanpede::inference
