#include "inference/adaptation/trajectory_adaptation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

// The shares of warm-up at which the windows end. The first ones are too short to show slow mixing.
constexpr std::array kWindowEnds = {0.15, 0.25, 0.37, 0.5, 0.7, 1.0};
constexpr double kFirstLongWindowEnd = 0.5;
constexpr int kLeastWarmup = 200;

constexpr double kQuarterPeriod = std::numbers::pi / 2;
// One less the autocorrelation that is wanted of the slowest parameter. That of the log density is no higher.
constexpr double kWantedJump = 0.55;

constexpr double kNewestShare = 0.15;  // in an average over recent transitions

// Processor cycles in a transition. Below this a chain ends within a blink, and NUTS gives better draws.
constexpr double kLeastStaticWork = 2e5;

// An autocorrelation time, and the most cycles that a draw may take for its sake. With those, a chain takes a
// fraction of a second, or up to about ten.
struct Aim {
  double time;
  double work;
};
constexpr std::array<Aim, 3> kAims = {{{1.5, 5e5}, {2, 1e7}, {3, 2.4e7}}};
constexpr int kMostTransitions = 16;
// Of the slowest parameter. Beyond this, a second transition nearly doubles the effective sample size.
constexpr double kLeastSlowTime = 3.5;

constexpr double kMendedForEachTransition = 3;
constexpr double kMostNeckTransitions = 4;

// Beyond this the fit has failed, and more transitions would only take longer to show it.
constexpr double kMostDivergentShare = 0.25;

constexpr int kBatch = 10;

// The estimate that independent draws pass with a chance of about 2%, by Wilson and Hilferty's formula.
double longest_by_chance(int batches, size_t dimension) {
  const double variance = 2.0 / (9 * (batches - 1));
  const double deviations = std::sqrt(2 * std::log(50.0 * static_cast<double>(dimension))) - 0.5;
  return std::pow(1 - variance + (deviations * std::sqrt(variance)), 3);
}

}  // namespace

TrajectoryAdaptation::TrajectoryAdaptation(const ChainSettings& settings, size_t dimension)
    : warmup_(settings.warmup),
      step_work_(step_work(dimension, settings).plain),
      first_(dimension),
      last_(dimension),
      sum_(dimension),
      squares_(dimension),
      squared_jumps_(dimension),
      batch_sum_(dimension),
      squared_batch_sums_(dimension) {}

void TrajectoryAdaptation::observe(const Transition& transition) {
  leapfrogs_ += kNewestShare * (transition.leapfrogs - leapfrogs_);
  if (transition.divergent) ++divergences_;
  if (!transition.is_static)
    nuts_time_ += kNewestShare * ((((1 << transition.depth) - 1) * transition.step_size) - nuts_time_);
}

void TrajectoryAdaptation::learn(int iteration, const Vector& draw) {
  if (warmup_ < kLeastWarmup) return;
  add(draw);
  const auto ends_here = [&](double share) { return iteration + 1 == static_cast<int>(share * warmup_); };
  const auto* const end = std::ranges::find_if(kWindowEnds, ends_here);
  if (end == kWindowEnds.end()) return;
  if (count_ >= 2 * kBatch) choose_time();
  if (*end >= kFirstLongWindowEnd && count_ >= 4 * kBatch) choose_transitions();
  begin_window();
}

void TrajectoryAdaptation::allow_for_necks(int64_t mended_steps) {
  if (warmup_ < kLeastWarmup) return;
  const double wanted = 1 + (static_cast<double>(mended_steps) / kMendedForEachTransition);
  const double most = std::min(kMostNeckTransitions, transitions_within(kAims.back().work));
  transitions_ = std::max(transitions_, static_cast<int>(std::min(wanted, most)));
}

void TrajectoryAdaptation::forget() {
  transitions_ = 1;
  begin_window();
}

void TrajectoryAdaptation::begin_window() {
  count_ = divergences_ = 0;
  for (Vector* sums : {&sum_, &squares_, &squared_jumps_, &batch_sum_, &squared_batch_sums_})
    std::ranges::fill(*sums, 0);
}

void TrajectoryAdaptation::choose_time() {
  if (integration_time_ == 0 && leapfrogs_ * step_work_ < kLeastStaticWork) return;
  const double jump = least_jump() / transitions_;
  const double wanted =
      integration_time_ > 0 ? integration_time_ * std::sqrt(kWantedJump / jump) : nuts_time_ / 2;
  integration_time_ = std::min(std::max(wanted, kQuarterPeriod), nuts_time_);
}

void TrajectoryAdaptation::choose_transitions() {
  if (divergences_ > kMostDivergentShare * count_ * transitions_) {
    transitions_ = 1;
    return;
  }
  // Batches show a slow drift, but only a clear one. The jumps give a steadier bound, as for an
  // autoregression.
  const double by_batches = longest_autocorrelation_time();
  const bool is_clear = by_batches >= longest_by_chance(count_ / kBatch, sum_.size());
  const double by_jumps = (2 / least_jump()) - 1;
  if (!is_clear && by_jumps < kLeastSlowTime) return;
  const double longest = std::max(is_clear ? by_batches : 0, by_jumps);
  double best = 1;
  for (const auto [time, work] : kAims)
    best = std::max(best, std::min(std::round(transitions_ * longest / time), transitions_within(work)));
  transitions_ = static_cast<int>(std::min<double>(best, kMostTransitions));
}

void TrajectoryAdaptation::add(const Vector& draw) {
  if (count_ == 0) first_ = last_ = draw;
  const bool ends_batch = ++count_ % kBatch == 0;
  const size_t size = draw.size();
#pragma omp simd
  for (size_t i = 0; i < size; ++i) {
    const double value = draw[i] - first_[i];
    sum_[i] += value;
    squares_[i] += value * value;
    squared_jumps_[i] += (draw[i] - last_[i]) * (draw[i] - last_[i]);
    last_[i] = draw[i];
    batch_sum_[i] += value;
  }
  for (size_t i = 0; ends_batch && i < size; ++i) {
    squared_batch_sums_[i] += batch_sum_[i] * batch_sum_[i];
    batch_sum_[i] = 0;
  }
}

// Half the mean squared jump over the variance, which is one less the autocorrelation.
double TrajectoryAdaptation::least_jump() const {
  double least = 2;
  for (size_t i = 0; i < sum_.size(); ++i) {
    const double scatter = squares_[i] - (sum_[i] * sum_[i] / count_);
    if (scatter > 0) least = std::min(least, squared_jumps_[i] / (2 * scatter));
  }
  return least;
}

// By batch means, so it cannot come out much above the batch's length.
double TrajectoryAdaptation::longest_autocorrelation_time() const {
  const int batches = count_ / kBatch;
  double longest = 0;
  for (size_t i = 0; i < sum_.size(); ++i) {
    const double sum = sum_[i] - batch_sum_[i];
    const double between = ((squared_batch_sums_[i] - (sum * sum / batches)) / kBatch) / (batches - 1);
    const double variance = (squares_[i] - (sum_[i] * sum_[i] / count_)) / (count_ - 1);
    if (variance > 0) longest = std::max(longest, between / variance);
  }
  return longest;
}

void TrajectoryAdaptation::archive(const Archive& archive, bool in_warmup) {
  archive.number("integration_time", integration_time_);
  archive.count("transitions", transitions_, kMostTransitions);
  if (!in_warmup) return;
  archive.number("nuts_time", nuts_time_);
  archive.number("leapfrogs", leapfrogs_);
  archive.count("count", count_);
  archive.count("divergences", divergences_);
  archive.numbers("first", first_);
  archive.numbers("last", last_);
  archive.numbers("sum", sum_);
  archive.numbers("squares", squares_);
  archive.numbers("squared_jumps", squared_jumps_);
  archive.numbers("batch_sum", batch_sum_);
  archive.numbers("squared_batch_sums", squared_batch_sums_);
}

}  // namespace stanpede::inference
