// Quantiles of draws.
#pragma once

#include <cmath>
#include <cstddef>

namespace stanpede::inference {

// Interpolates between order statistics, as R does by default. `sorted_at` gives those, from 0.
double quantile(size_t count, double probability, const auto& sorted_at) {
  const double place = static_cast<double>(count - 1) * probability;
  const double below = sorted_at(static_cast<size_t>(std::floor(place)));
  const double above = sorted_at(static_cast<size_t>(std::ceil(place)));
  const double share = place - std::floor(place);
  return below == above ? below : (1 - share) * below + share * above;
}

}  // namespace stanpede::inference
