#include "inference/separation.hpp"

#include <algorithm>
#include <cmath>

namespace stanpede::inference {
namespace {

// Shorter chains leave gaps by chance: between their quartiles, and below the second, between their extremes.
constexpr size_t kFewestForQuartiles = 100;
constexpr size_t kFewestDraws = 8;

struct Range {
  double low;
  double high;
  int chain;
};

Range range_of(std::span<const double> draws, int chain) {
  std::vector<double> values(draws.begin(), draws.end());
  const ptrdiff_t trimmed = values.size() < kFewestForQuartiles ? 0 : std::ssize(values) / 4;
  const auto low = values.begin() + trimmed;
  const auto high = values.end() - 1 - trimmed;
  std::nth_element(values.begin(), low, values.end());
  std::nth_element(low + 1, high, values.end());
  return {*low, *high, chain};
}

}  // namespace

std::vector<int> chains_apart(std::span<const double> draws, int chains) {
  const size_t length = draws.size() / chains;
  if (length < kFewestDraws || !std::ranges::all_of(draws, [](double x) { return std::isfinite(x); }))
    return {};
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

}  // namespace stanpede::inference
