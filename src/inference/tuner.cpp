#include "inference/tuner.hpp"

#include <algorithm>

namespace stanpede::inference {
namespace {

constexpr double kLate = 0.5;
constexpr double kCaution = 0;
constexpr double kCautionFrom = 0.5;
constexpr double kRestart = 0;
constexpr double kDivergencePenalty = -1;
constexpr double kLargestStep = 3.14;

Metric first_metric(MetricKind kind, size_t dimension, Vector inverse) {
  if (kind == MetricKind::Dense) {
    if (inverse.empty()) {
      inverse.resize(dimension * dimension);
      for (size_t i = 0; i < dimension; ++i) inverse[i * dimension + i] = 1;
    }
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
      needs_search_(settings.adaptation != Adaptation::None) {
  if (settings.adaptation == Adaptation::Stan && settings.metric != MetricKind::Unit) {
    adaptation_.emplace<MetricAdaptation>(start.point.size(), settings);
  } else if (is_fisher(settings.adaptation)) {
    adaptation_.emplace<FisherAdaptation>(settings, start);
    if (inverse_metric.empty() && settings.warmup > 0) metric_ = FisherAdaptation::first_metric(start);
  }
}

void Tuner::restart(double step_size) {
  needs_search_ = false;
  step_size_ = step_size;
  averaging_ = DualAveraging(step_size, settings_.target_acceptance, settings_.averaging);
}

void Tuner::learn(int iteration, const Transition& transition, const Position& draw) {
  if (settings_.adaptation == Adaptation::None) return;
  auto* const fisher = std::get_if<FisherAdaptation>(&adaptation_);
  const bool late = fisher != nullptr && iteration >= kLate * settings_.warmup;
  double acceptance = late ? transition.symmetric_acceptance : transition.acceptance;
  if (fisher != nullptr && iteration >= kCautionFrom * settings_.warmup) {
    acceptance -= (1 - settings_.target_acceptance) * kCaution;
    if (transition.divergent) acceptance = std::min(acceptance, -kDivergencePenalty);
  }
  step_size_ = averaging_.learn(acceptance);
  if (iteration + 1 == settings_.warmup) step_size_ = averaging_.settled_step_size();
  if (fisher != nullptr) {
    step_size_ = std::min(step_size_, kLargestStep);
    needs_search_ = fisher->learn(iteration, transition, draw, metric_);
    if (kRestart > 0 && iteration + 1 == fisher->end()) needs_search_ = true;
  } else if (auto* const windows = std::get_if<MetricAdaptation>(&adaptation_)) {
    needs_search_ = windows->learn(iteration, draw, metric_);
  }
}

double Tuner::draw_step_size(RandomStream& random) const {
  if (settings_.step_size_jitter == 0) return step_size_;
  return step_size_ * (1 + settings_.step_size_jitter * (2 * random.uniform() - 1));
}

}  // namespace stanpede::inference
