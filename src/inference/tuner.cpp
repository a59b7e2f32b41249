#include "inference/tuner.hpp"

namespace stanpede::inference {
namespace {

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
  if (settings.adaptation != Adaptation::None && settings.metric != MetricKind::Unit) {
    adaptation_.emplace<MetricAdaptation>(start.point.size(), settings);
  }
}

void Tuner::restart(double step_size) {
  needs_search_ = false;
  step_size_ = step_size;
  averaging_ = DualAveraging(step_size, settings_.target_acceptance, settings_.averaging);
}

void Tuner::learn(int iteration, const Transition& transition, const Position& draw) {
  if (settings_.adaptation == Adaptation::None) return;
  step_size_ = averaging_.learn(transition.acceptance);
  if (iteration + 1 == settings_.warmup) step_size_ = averaging_.settled_step_size();
  if (auto* windows = std::get_if<MetricAdaptation>(&adaptation_)) {
    needs_search_ = windows->learn(iteration, draw, metric_);
  }
}

double Tuner::draw_step_size(RandomStream& random) const {
  if (settings_.step_size_jitter == 0) return step_size_;
  return step_size_ * (1 + settings_.step_size_jitter * (2 * random.uniform() - 1));
}

}  // namespace stanpede::inference
