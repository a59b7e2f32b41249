#include "inference/adaptation/tuner.hpp"

#include <algorithm>
#include <cmath>

#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

// See Note [Caution].
constexpr double kLeastFirstShare = 0.3;
constexpr double kMostFirstShare = 0.6;
constexpr double kLeastShare = 0.06;
constexpr double kLeastShareWithSubsteps = 0.15;
constexpr double kPoorAcceptance = 0.45;

// Substeps copy the state before each step. With more coordinates, they are allowed only after a divergence.
constexpr size_t kMostCheapDimension = 500;
constexpr double kCheapCopyWork = 50;  // unless a gradient takes so many cycles for each
// A failed step costs hundreds of gradients. Substeps are given up unless they mend several for each.
constexpr int kMendedForEachFailure = 4;
constexpr int kForgivenFailures = 3;

constexpr double kMostOverLastStep = 1.25;
constexpr int kLeastSteadyWarmup = 100;  // in fewer iterations the steps swing too widely to show anything

bool has_nearly_diverged(const Transition& transition) {
  return transition.acceptance < kPoorAcceptance || transition.mended_steps > 0;
}

// With more parameters the energy's error limits the step, long before it nears instability.
double first_rejection_share(size_t dimension) {
  return std::clamp(std::pow(static_cast<double>(dimension), 0.25) / 7, kLeastFirstShare, kMostFirstShare);
}

Metric first_metric(MetricKind kind, size_t dimension, Vector inverse) {
  if (kind == MetricKind::Dense) {
    if (inverse.empty()) inverse = identity(dimension).values;
    return Metric::dense(dimension, std::move(inverse));
  }
  if (kind == MetricKind::Unit || inverse.empty()) return Metric(dimension);
  return Metric::diagonal(dimension, std::move(inverse));
}

}  // namespace

Tuner::Tuner(const ChainSettings& settings, const Position& start, const Vector& inverse_metric)
    : settings_(settings),
      metric_(first_metric(settings.metric, start.point.size(), inverse_metric)),
      step_size_(settings.step_size),
      needs_search_(settings.adaptation != Adaptation::None),
      rejection_share_(first_rejection_share(start.point.size())),
      averaging_(settings.step_size, settings.averaging) {
  if (settings.adaptation == Adaptation::Stan && settings.metric != MetricKind::Unit) {
    adaptation_.emplace<MetricAdaptation>(start.point.size(), settings);
  } else if (is_fisher(settings.adaptation)) {
    adaptation_.emplace<FisherAdaptation>(settings, start);
  }
  if (settings.adapts_trajectories && settings.engine == Engine::Nuts)
    trajectories_.emplace(settings, start.point.size());
}

void Tuner::restart(double step_size) {
  needs_search_ = false;
  step_size_ = step_size;
  averaging_ = DualAveraging(step_size, settings_.averaging);
}

void Tuner::take_couplings(Couplings couplings) {
  needs_probe_ = false;
  std::get<FisherAdaptation>(adaptation_).take_couplings(std::move(couplings));
}

bool Tuner::learn(int iteration, const Transition& transition, Position& draw) {
  if (settings_.adaptation == Adaptation::None) return false;
  learn_step_size(iteration, transition);
  if (auto* const fisher = std::get_if<FisherAdaptation>(&adaptation_)) {
    if (fisher->is_late(iteration)) learn_substeps(transition);
    const FisherAdaptation::Change change = fisher->learn(iteration, transition, draw, metric_, map_);
    if (change == FisherAdaptation::Change::Map) averaging_.forget();
    if (change == FisherAdaptation::Change::Map && trajectories_) trajectories_->forget();
    needs_search_ = change == FisherAdaptation::Change::FirstMetric;
    needs_probe_ = fisher->needs_probe();
    return change == FisherAdaptation::Change::Map;
  }
  if (auto* const windows = std::get_if<MetricAdaptation>(&adaptation_))
    needs_search_ = windows->learn(iteration, draw, metric_);
  return false;
}

void Tuner::learn_step_size(int iteration, const Transition& transition) {
  const auto* const fisher = std::get_if<FisherAdaptation>(&adaptation_);
  if (fisher != nullptr && fisher->is_late(iteration)) {
    if (transition.divergent || has_nearly_diverged(transition)) {
      // Substeps see to a tight spot, so the steps elsewhere need not shrink so far for it.
      const double least = transition.divergent || !cuts_steps_
                               ? kLeastShare
                               : std::min(rejection_share_, kLeastShareWithSubsteps);
      rejection_share_ = std::max(rejection_share_ * (transition.divergent ? 0.5 : 0.8), least);
    }
    step_size_ = averaging_.learn(transition.symmetric_acceptance,
                                  1 - rejection_share_ * (1 - settings_.target_acceptance));
  } else {
    step_size_ = averaging_.learn(transition.acceptance, settings_.target_acceptance);
  }
  if (iteration + 1 < settings_.warmup) return;
  if (trajectories_ && cuts_steps_) trajectories_->allow_for_necks(mended_steps_);
  // A last step far below the average shows a chain in a tight spot, where whole steps of the average would
  // leave it stuck.
  const double most = fisher != nullptr && iteration >= kLeastSteadyWarmup && !cuts_steps_
                          ? kMostOverLastStep * step_size_
                          : HUGE_VAL;
  step_size_ = std::min(averaging_.settled_step_size(), most);
}

void Tuner::learn_substeps(const Transition& transition) {
  mended_steps_ += transition.mended_steps;
  failed_steps_ += transition.failed_steps;
  const bool is_cheap = metric_.scale.size() <= kMostCheapDimension ||
                        settings_.gradient_work > kCheapCopyWork * static_cast<double>(metric_.scale.size());
  const bool is_needed = cuts_steps_ || transition.divergent || is_cheap;
  cuts_steps_ = is_needed && failed_steps_ - kForgivenFailures <= mended_steps_ / kMendedForEachFailure;
}

double Tuner::aimed_rejection() const {
  return (is_fisher(settings_.adaptation) ? rejection_share_ : 1) * (1 - settings_.target_acceptance);
}

double Tuner::draw_step_size(RandomStream& random) const {
  if (settings_.step_size_jitter == 0) return step_size_;
  return step_size_ * (1 + settings_.step_size_jitter * (2 * random.uniform() - 1));
}

void Tuner::archive(const Archive& archive, bool in_warmup) {
  metric_.archive(archive.group("metric"));
  archive.number("step_size", step_size_);
  archive.flag("needs_search", needs_search_);
  map_.archive(archive.group("map"), metric_.scale.size());
  const bool knows_substeps = !archive.restores() || archive.has("cuts_steps");  // format 1 does not
  if (knows_substeps) archive.flag("cuts_steps", cuts_steps_);
  if (trajectories_) trajectories_->archive(archive.group("trajectories"), in_warmup);
  if (!in_warmup) return;
  if (knows_substeps) {
    archive.count("mended_steps", mended_steps_);
    archive.count("failed_steps", failed_steps_);
  }
  archive.number("rejection_share", rejection_share_);
  averaging_.archive(archive.group("averaging"));
  if (auto* const fisher = std::get_if<FisherAdaptation>(&adaptation_)) {
    fisher->archive(archive.group("fisher"), metric_.scale.size());
    needs_probe_ = fisher->needs_probe();
  } else if (auto* const windows = std::get_if<MetricAdaptation>(&adaptation_)) {
    windows->archive(archive.group("windows"));
  }
}

}  // namespace stanpede::inference
