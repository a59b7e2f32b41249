// Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).
#pragma once

#include <span>
#include <vector>

#include "support/random.hpp"

namespace stanpede::inference {

// Above this shape of the ratios' tail, the weights cannot mend an approximation.
inline constexpr double kLargestSoundParetoK = 0.7;

struct SmoothedWeights {
  std::vector<double> weights;  // none is above 1. They are 0 for ratios that are not finite
  double pareto_k;              // NaN if the tail is too short or too flat to fit
};

SmoothedWeights smooth_weights(std::span<const double> log_ratios);

// Indexes, drawn with replacement, in rising order. Some weight must be positive.
std::vector<int> resample(std::span<const double> weights, int count, RandomStream random);

}  // namespace stanpede::inference
