#include "inference/adaptation/metric_adaptation.hpp"

#include <algorithm>
#include <cmath>

#include "inference/hmc/vector_loops.hpp"
#include "support/archive.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

// Each estimate is shrunk as if by this many more draws with this variance.
constexpr double kPriorDraws = 5;
constexpr double kPriorVariance = 1e-3;

}  // namespace

MetricAdaptation::MetricAdaptation(size_t dimension, const ChainSettings& settings)
    : dense_(settings.metric == MetricKind::Dense),
      mean_(dimension),
      scatter_(dense_ ? dimension : 1, dimension) {
  const WarmupPlan plan = settings.plan.fitted_to(settings.warmup);
  windows_end_ = settings.warmup - plan.last_buffer;
  window_start_ = plan.first_buffer;
  window_end_ = plan.first_buffer + plan.first_window;
}

bool MetricAdaptation::learn(int iteration, const Position& draw, Metric& metric) {
  if (iteration < window_start_ || iteration >= window_end_) return false;
  const double count = iteration - window_start_ + 1;
  add(draw.point, count);
  if (iteration + 1 < window_end_) return false;
  if (count > 1) metric = estimate(count);
  open_next_window();
  return count > 1;
}

void MetricAdaptation::add(const Vector& point, double count) {
  Vector deviation = point;
  add_multiple(-1, mean_, deviation);
  add_multiple(1 / count, deviation, mean_);
  const double weight = 1 - 1 / count;
  for (size_t i = 0; i < deviation.size(); ++i) {
    if (dense_) {
      add_multiple(weight * deviation[i], deviation, scatter_[i].first(i + 1));
    } else {
      scatter_[0][i] += weight * deviation[i] * deviation[i];
    }
  }
}

Metric MetricAdaptation::estimate(double count) const {
  RowMatrix inverse = scatter_;
  for (double& value : inverse.values) {
    value *= count / (count - 1) / (count + kPriorDraws);
    if (!std::isfinite(value)) {
      throw InputError(
          "the posterior looks improper: a parameter ran off to infinity during warm-up\n"
          "Give every parameter a proper prior.");
    }
  }
  const size_t size = mean_.size();
  for (size_t i = 0; i < size; ++i) {
    inverse[dense_ ? i : 0][i] += kPriorDraws * kPriorVariance / (count + kPriorDraws);
    for (size_t j = 0; dense_ && j < i; ++j) inverse[j][i] = inverse[i][j];
  }
  if (!dense_) return Metric::diagonal(size, std::move(inverse.values));
  if (cholesky_factor(inverse)) return Metric::dense(size, std::move(inverse.values));
  // With fewer draws than parameters and large scales, the shrinkage is lost to rounding.
  for (size_t i = 0; i < size; ++i) inverse[i][i] *= 1 + kPriorDraws / count;
  return Metric::dense(size, std::move(inverse.values));
}

// A window that leaves no room for the next, twice as long, takes all that is left.
void MetricAdaptation::open_next_window() {
  const int64_t length = int64_t{2} * (window_end_ - window_start_);
  window_start_ = window_end_;
  window_end_ =
      window_start_ + 3 * length > windows_end_ ? windows_end_ : window_start_ + static_cast<int>(length);
  std::fill(mean_.begin(), mean_.end(), 0.0);
  std::fill(scatter_.values.begin(), scatter_.values.end(), 0.0);
}

void MetricAdaptation::archive(const Archive& archive) {
  archive.count("window_start", window_start_);
  archive.count("window_end", window_end_);
  archive.numbers("mean", mean_);
  archive.numbers("scatter", scatter_.values);
}

}  // namespace stanpede::inference
