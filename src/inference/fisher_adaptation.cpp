#include "inference/fisher_adaptation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/low_rank.hpp"
#include "inference/step_size.hpp"

namespace stanpede::inference {
namespace {

// Shares of warm-up: the first, with short windows, and the last, in which only the step size is tuned.
constexpr double kEarlyShare = 0.3;
constexpr double kLastShare = 0.15;

constexpr int kEarlyWindow = 10;
constexpr int kLateWindow = 80;
constexpr double kWindowGrowth = 1.5;
constexpr int kLeastDraws = 3;

// The low-rank part is fitted again when the draws have grown by this factor.
constexpr double kRefitGrowth = 1.5;

// A trajectory that diverged this soon says more about the step size than about the posterior.
constexpr int kEarlyDivergence = 7;

constexpr double kLeastVariance = 1e-20;
constexpr double kMostVariance = 1e20;

void set_variance(Metric& metric, size_t coordinate, double variance) {
  if (!(variance > 0 && std::isfinite(variance))) return;
  metric.inverse[coordinate] = std::clamp(variance, kLeastVariance, kMostVariance);
  metric.scale[coordinate] = std::sqrt(metric.inverse[coordinate]);
}

void add_values(const Vector& values, double weight, Vector& mean, Vector& scatter) {
  const size_t size = values.size();
#pragma omp simd
  for (size_t i = 0; i < size; ++i) {
    const double deviation = values[i] - mean[i];
    mean[i] += weight * deviation;
    scatter[i] += (1 - weight) * deviation * deviation;
  }
}

}  // namespace

void FisherMoments::add(const Position& draw) {
  const double weight = 1.0 / ++count_;
  add_values(draw.point, weight, mean_.point, scatter_.point);
  add_values(draw.gradient, weight, mean_.gradient, scatter_.gradient);
}

void FisherMoments::clear() { *this = FisherMoments(mean_.point.size()); }

void FisherMoments::estimate(Metric& metric) const {
  for (size_t i = 0; i < metric.scale.size(); ++i) {
    set_variance(metric, i, std::sqrt(scatter_.point[i] / scatter_.gradient[i]));
  }
}

FisherAdaptation::FisherAdaptation(const ChainSettings& settings, const Position& start)
    : early_end_(static_cast<int>(kEarlyShare * settings.warmup)),
      end_(settings.warmup -
           std::max(static_cast<int>(kLastShare * settings.warmup), DualAveraging::kLeastTransitions)),
      window_(kLateWindow),
      last_log_density_(start.log_density),
      active_(start.point.size()),
      standby_(start.point.size()),
      most_draws_(settings.adaptation == Adaptation::LowRank ? 300 : 0),
      step_work_(settings.gradient_work + 300 + 20.0 * start.point.size()) {
  add(start);
}

Metric FisherAdaptation::first_metric(const Position& start) {
  Metric metric(start.point.size());
  for (size_t i = 0; i < start.point.size(); ++i) set_variance(metric, i, 1 / std::abs(start.gradient[i]));
  return metric;
}

bool FisherAdaptation::learn(int iteration, const Transition& transition, const Position& draw,
                             Metric& metric) {
  if (iteration >= end_) return false;
  const bool moved = draw.log_density != last_log_density_ || transition.acceptance == 1;
  last_log_density_ = draw.log_density;
  if (moved && !(transition.divergent && transition.leapfrogs <= kEarlyDivergence)) add(draw);
  const bool swapped = begin_window(iteration + 1);
  if (active_.count() < kLeastDraws) return false;

  const bool has_grown = active_.count() >= std::max<double>(kRefitGrowth * fitted_count_, kEarlyWindow);
  if (most_draws_ > 0 && (swapped || has_grown || iteration + 1 == end_)) {
    refit(metric);
  } else if (metric.is_diagonal()) {
    active_.estimate(metric);
  }
  if (iteration + 1 == end_) draws_.clear();
  return !std::exchange(has_estimate_, true);
}

void FisherAdaptation::add(const Position& draw) {
  active_.add(draw);
  standby_.add(draw);
  if (most_draws_ == 0) return;
  if (draws_.size() == most_draws_) draws_.pop_front();
  draws_.push_back(draw);
}

// True if one was due, and there is room for it.
bool FisherAdaptation::begin_window(int iteration) {
  const bool early = iteration <= early_end_;
  const int length = early ? kEarlyWindow : window_;
  const int next_length = early ? kEarlyWindow : static_cast<int>(kWindowGrowth * window_);
  if (standby_.count() < length || next_length > end_ - iteration) return false;
  if (!early) window_ = next_length;
  std::swap(active_, standby_);
  standby_.clear();
  while (std::ssize(draws_) > active_.count()) draws_.pop_front();
  return true;
}

void FisherAdaptation::refit(Metric& metric) {
  metric = Metric::low_rank(std::move(metric.scale), {}, {});
  active_.estimate(metric);
  metric = fit_low_rank(metric.scale, draws_, step_work_);
  fitted_count_ = active_.count();
}

}  // namespace stanpede::inference
