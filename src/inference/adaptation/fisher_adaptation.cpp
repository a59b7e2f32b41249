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

// The low-rank part is fitted again when the draws have grown by this factor.
constexpr double kRefitGrowth = 1.5;

// A trajectory that diverged this soon says more about the step size than about the posterior.
constexpr int kEarlyDivergence = 7;

// The draws that are stored: this share of all so far, and as many as take 32 MB, within two limits.
constexpr double kStoredShare = 0.65;
constexpr size_t kStoredCoordinates = 2'000'000;
constexpr size_t kLeastStoredDraws = 120;

// A map can make a direction that the model does not identify perfectly flat. Its scale stays within this
// multiple of what the coordinate has given all others, or it would run off until rounding swamps them.
constexpr double kMostWidth = 1e4;

// Fewer draws show no leading directions.
constexpr size_t kLeastLeadingDraws = 40;
// They serve in place of a costly full fit where little is left to correct.
constexpr size_t kLeastLeadingDimension = 80;
constexpr double kMostLeadingDifficulty = 2.5;

// Users know the model's coordinates, so the record of the metric has the variances in those.
void record_variances(const std::deque<Position>& draws, const TriangularMap& map, Metric& metric) {
  FisherMoments moments(metric.scale.size());
  for (Position draw : draws) {
    map.to_model(draw);
    moments.add(draw);
  }
  const Vector deviations = moments.spreads().values;
  for (size_t i = 0; i < deviations.size(); ++i) {
    if (std::isnormal(deviations[i] * deviations[i])) metric.inverse[i] = deviations[i] * deviations[i];
  }
}

}  // namespace

FisherAdaptation::FisherAdaptation(const ChainSettings& settings, const Position& start)
    : early_end_(static_cast<int>(kEarlyShare * settings.warmup)),
      end_(settings.warmup -
           std::max(static_cast<int>(kLastShare * settings.warmup), DualAveraging::kLeastTransitions)),
      climb_end_(std::max(early_end_, std::min(end_ - kEarlyWindow, kLongClimb))),
      window_(kLateWindow),
      last_log_density_(start.log_density),
      active_(start.point.size()),
      standby_(start.point.size()),
      work_(step_work(start.point.size(), settings)),
      threads_(settings.fitting_threads) {
  if (settings.adaptation == Adaptation::LowRank) rank_ = Rank::Full;
  if (settings.adaptation != Adaptation::Triangular) return;
  rank_ = low_rank_pays(start.point.size(), work_.plain) ? Rank::Full : Rank::Leading;
  triangular_.emplace(settings, start.point.size());
}

FisherAdaptation::Change FisherAdaptation::learn(int iteration, const Transition& transition, Position& draw,
                                                 Metric& metric, TriangularMap& map) {
  if (iteration >= end_) return Change::None;
  const double gain = draw.log_density - std::exchange(last_log_density_, draw.log_density);
  const bool moved = gain != 0 || transition.acceptance == 1;
  if (moved && !(transition.divergent && transition.leapfrogs <= kEarlyDivergence))
    take(iteration, gain, draw);
  if (active_.count() < kLevelDraws) return Change::None;
  std::optional<TriangularMap> better;
  if (triangular_ && iteration + 1 < end_) better = triangular_->learn(iteration, transition, draws_, map);
  if (better) {
    change_map(std::move(*better), draw, map);
    metric = Metric(draw.point.size());
  }
  // The leading directions need all stored draws, so they do not follow the windows.
  const bool is_renewed = better || (begin_window(iteration + 1) && rank_ == Rank::Full);
  estimate(iteration + 1, is_renewed, metric, map);
  if (std::exchange(climbing_, false)) return Change::FirstMetric;
  return better ? Change::Map : Change::None;
}

// The stored draws become the active window.
void FisherAdaptation::change_map(TriangularMap better, Position& draw, TriangularMap& map) {
  map.to_model(draw);
  better.to_sampler(draw);
  last_log_density_ = draw.log_density;
  active_.clear();
  standby_.clear();
  FisherMoments in_model(draw.point.size());
  map.to_model(draws_, threads_);
  for (const Position& stored : draws_) in_model.add(stored);
  better.to_sampler(draws_, threads_);
  for (const Position& stored : draws_) active_.add(stored);
  widest_ = in_model.spreads().slopes;
  for (double& widest : widest_) widest = kMostWidth / widest;
  for (const Conditional& conditional : better.conditionals()) {
    if (!conditional.keeps_scale()) widest_[conditional.coordinate] = HUGE_VAL;
  }
  map = std::move(better);
}

void FisherAdaptation::take(int iteration, double gain, const Position& draw) {
  if (climbing_ && iteration < climb_end_ && gain > kLevelGain + 2 * static_cast<double>(draw.point.size())) {
    active_.clear();
    standby_.clear();
    draws_.clear();
  }
  active_.add(draw);
  standby_.add(draw);
  if (rank_ == Rank::None) return;
  draws_.push_back(draw);
  const size_t wanted = std::max<size_t>(active_.count(), static_cast<size_t>(kStoredShare * iteration));
  const size_t room = std::clamp(kStoredCoordinates / draw.point.size(), kLeastStoredDraws, kMostFittedDraws);
  while (draws_.size() > std::min(wanted, room)) draws_.pop_front();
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
  return true;
}

// A diagonal metric follows every draw. The low-rank part costs far more, so it waits for much news.
void FisherAdaptation::estimate(int iteration, bool is_renewed, Metric& metric, const TriangularMap& map) {
  const bool is_full = rank_ == Rank::Full;
  const size_t count = is_full ? std::min<size_t>(active_.count(), draws_.size()) : draws_.size();
  const int news = is_full ? active_.count() : iteration;
  const bool has_grown = news >= std::max<double>(kRefitGrowth * fitted_count_, kEarlyWindow);
  const bool is_due = has_grown || iteration == end_ || is_renewed;
  const bool refits = rank_ != Rank::None && is_due && count >= (is_full ? 1 : kLeastLeadingDraws);
  if (refits || metric.is_diagonal()) {
    active_.estimate(metric);
    if (!is_full && is_late(iteration)) active_.widen(metric);
    for (size_t i = 0; i < widest_.size(); ++i) {
      if (widest_[i] > 0 && metric.scale[i] > widest_[i])
        metric.inverse[i] = std::pow(metric.scale[i] = widest_[i], 2);
    }
  }
  if (refits) {
    StepWork work = work_;
    work.plain += map_work(map, work_, metric.scale.size());
    const bool weighs_all = is_full && (!triangular_ || count < kLeastLeadingDraws ||
                                        metric.scale.size() < kLeastLeadingDimension ||
                                        active_.difficulty() > kMostLeadingDifficulty);
    metric = fit_low_rank(metric.scale, {draws_.end() - static_cast<ptrdiff_t>(count), draws_.end()}, work,
                          weighs_all);
    fitted_count_ = news;
  }
  if (iteration < end_) return;
  if (!map.is_identity()) record_variances(draws_, map, metric);
  draws_.clear();
}

void FisherAdaptation::archive(const Archive& archive, size_t dimension) {
  archive.count("window", window_);
  archive.flag("climbing", climbing_);
  archive.number("last_log_density", last_log_density_);
  active_.archive(archive.group("active"));
  standby_.archive(archive.group("standby"));
  archive.count("fitted_count", fitted_count_);
  if (triangular_) {
    triangular_->archive(archive.group("triangular"));
    archive.rows("widest", widest_, dimension, 1);
  }
  size_t draws = draws_.size();
  archive.count("draws", draws);
  for (size_t index = 0; index < draws; ++index) {
    if (archive.restores()) draws_.emplace_back(dimension);
    draws_[index].archive(archive.group("draw", index));
  }
}

}  // namespace stanpede::inference
