#include "inference/metric_adaptation.hpp"

#include <algorithm>
#include <cmath>

#include "inference/step_size.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

// Each estimate is shrunk as if by this many more draws with this variance.
constexpr double kPriorDraws = 5;
constexpr double kPriorVariance = 1e-3;

}  // namespace

WarmupPlan WarmupPlan::for_length(int warmup) {
  if (warmup < 20) return {.first_buffer = warmup};
  if (warmup >= 150) return {.first_buffer = 75, .first_window = 25, .last_buffer = 50};
  const int first = warmup * 15 / 100;
  const int last = std::max(warmup / 10, DualAveraging::kLeastTransitions);
  return {.first_buffer = first, .first_window = warmup - first - last, .last_buffer = last};
}

MetricAdaptation::MetricAdaptation(size_t dimension, int warmup)
    : mean_(dimension), squared_deviations_(dimension) {
  const WarmupPlan plan = WarmupPlan::for_length(warmup);
  windows_end_ = warmup - plan.last_buffer;
  open_window(plan.first_buffer, plan.first_window);
}

bool MetricAdaptation::learn(int iteration, const Position& draw, Metric& metric) {
  if (iteration < window_start_ || iteration >= window_end_) return false;
  const double count = iteration - window_start_ + 1;
  for (size_t i = 0; i < mean_.size(); ++i) {
    const double deviation = draw.point[i] - mean_[i];
    mean_[i] += deviation / count;
    squared_deviations_[i] += deviation * (draw.point[i] - mean_[i]);
  }
  if (iteration + 1 < window_end_) return false;
  for (size_t i = 0; i < mean_.size(); ++i) {
    const double variance = squared_deviations_[i] / (count - 1);
    metric.inverse[i] = (count * variance + kPriorDraws * kPriorVariance) / (count + kPriorDraws);
    if (!std::isfinite(metric.inverse[i])) {
      throw InputError(
          "the posterior looks improper: a parameter ran off to infinity during warm-up\n"
          "Give every parameter a proper prior.");
    }
  }
  open_window(window_end_, int64_t{2} * (window_end_ - window_start_));
  return true;
}

// A window that leaves no room for the next, twice as long, takes all that is left.
void MetricAdaptation::open_window(int start, int64_t length) {
  window_start_ = start;
  window_end_ = start + 3 * length > windows_end_ ? windows_end_ : start + static_cast<int>(length);
  std::fill(mean_.begin(), mean_.end(), 0.0);
  std::fill(squared_deviations_.begin(), squared_deviations_.end(), 0.0);
}

}  // namespace stanpede::inference
