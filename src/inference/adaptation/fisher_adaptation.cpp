#include "inference/adaptation/fisher_adaptation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/adaptation/low_rank.hpp"
#include "inference/adaptation/step_size.hpp"
#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

// Shares of warm-up: the first, with short windows, and the last, in which only the step size is tuned.
constexpr double kEarlyShare = 0.3;
constexpr double kLastShare = 0.15;

constexpr int kEarlyWindow = 10;
constexpr int kLateWindow = 80;
constexpr double kWindowGrowth = 1.5;

// The climb is over after this many draws in a row, none of which gains more in log density than twice the
// dimension and a little. It may outlast the short windows, up to the length of Stan's first buffer.
constexpr int kLevelDraws = 3;
constexpr double kLevelGain = 40;
constexpr int kLongClimb = 75;

// A gradient that hardly varies, as in an exponential tail, must not give a vast scale. So this share of its
// mean's square counts as variance.
constexpr double kMeanShare = 0.01;

// The low-rank part is fitted again when the draws have grown by this factor.
constexpr double kRefitGrowth = 1.5;

// A trajectory that diverged this soon says more about the step size than about the posterior.
constexpr int kEarlyDivergence = 7;

constexpr double kLeastVariance = 1e-20;
constexpr double kMostVariance = 1e20;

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
  const double mean_weight = kMeanShare * count_;
  for (size_t i = 0; i < metric.scale.size(); ++i) {
    const double slope = mean_.gradient[i];
    const double variance =
        std::sqrt(scatter_.point[i] / (scatter_.gradient[i] + mean_weight * slope * slope));
    if (variance == 0 || !std::isfinite(variance)) continue;
    metric.inverse[i] = std::clamp(variance, kLeastVariance, kMostVariance);
    metric.scale[i] = std::sqrt(metric.inverse[i]);
  }
}

void FisherMoments::archive(const Archive& archive) {
  archive.count("count", count_);
  mean_.archive(archive.group("mean"));
  scatter_.archive(archive.group("scatter"));
}

FisherAdaptation::FisherAdaptation(const ChainSettings& settings, const Position& start)
    : early_end_(static_cast<int>(kEarlyShare * settings.warmup)),
      end_(settings.warmup -
           std::max(static_cast<int>(kLastShare * settings.warmup), DualAveraging::kLeastTransitions)),
      climb_end_(std::max(early_end_, std::min(end_ - kEarlyWindow, kLongClimb))),
      window_(kLateWindow),
      last_log_density_(start.log_density),
      active_(start.point.size()),
      standby_(start.point.size()),
      low_rank_(settings.adaptation == Adaptation::LowRank),
      step_work_(leapfrog_work(start.point.size(), settings.gradient_work)) {}

bool FisherAdaptation::learn(int iteration, const Transition& transition, const Position& draw,
                             Metric& metric) {
  if (iteration >= end_) return false;
  const double gain = draw.log_density - std::exchange(last_log_density_, draw.log_density);
  const bool moved = gain != 0 || transition.acceptance == 1;
  if (moved && !(transition.divergent && transition.leapfrogs <= kEarlyDivergence))
    take(iteration, gain, draw);
  if (active_.count() < kLevelDraws) return false;
  estimate(iteration + 1, begin_window(iteration + 1), metric);
  return std::exchange(climbing_, false);
}

void FisherAdaptation::take(int iteration, double gain, const Position& draw) {
  if (climbing_ && iteration < climb_end_ && gain > kLevelGain + 2 * static_cast<double>(draw.point.size())) {
    active_.clear();
    standby_.clear();
    draws_.clear();
  }
  active_.add(draw);
  standby_.add(draw);
  if (!low_rank_) return;
  if (draws_.size() == kMostFittedDraws) draws_.pop_front();
  draws_.push_back(draw);
}

// True if one was due, and there is room for it.
bool FisherAdaptation::begin_window(int iteration) {
  const bool late = is_late(iteration);
  const int length = late ? window_ : kEarlyWindow;
  const int next_length = late ? static_cast<int>(kWindowGrowth * window_) : kEarlyWindow;
  if (standby_.count() < length || next_length > end_ - iteration) return false;
  if (late) window_ = next_length;
  std::swap(active_, standby_);
  standby_.clear();
  while (std::ssize(draws_) > active_.count()) draws_.pop_front();
  return true;
}

// A diagonal metric follows every draw. The low-rank part costs far more, so it waits for much news.
void FisherAdaptation::estimate(int iteration, bool has_new_window, Metric& metric) {
  const bool has_grown = active_.count() >= std::max<double>(kRefitGrowth * fitted_count_, kEarlyWindow);
  const bool refits = low_rank_ && (has_new_window || has_grown || iteration == end_);
  if (refits || metric.is_diagonal()) active_.estimate(metric);
  if (!refits) return;
  metric = fit_low_rank(metric.scale, draws_, step_work_);
  fitted_count_ = active_.count();
  if (iteration == end_) draws_.clear();
}

void FisherAdaptation::archive(const Archive& archive, size_t dimension) {
  archive.count("window", window_);
  archive.flag("climbing", climbing_);
  archive.number("last_log_density", last_log_density_);
  active_.archive(archive.group("active"));
  standby_.archive(archive.group("standby"));
  archive.count("fitted_count", fitted_count_);
  size_t draws = draws_.size();
  archive.count("draws", draws);
  for (size_t index = 0; index < draws; ++index) {
    if (archive.restores()) draws_.emplace_back(dimension);
    draws_[index].archive(archive.group("draw", index));
  }
}

}  // namespace stanpede::inference
