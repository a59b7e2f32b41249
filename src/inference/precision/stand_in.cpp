#include "inference/precision/stand_in.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace stanpede::inference {
namespace {

bool is_device_step(const Answer& answer) {
  return answer.leapfrog != nullptr && answer.leapfrog->order->task != LeapfrogOrder::Task::Evaluate;
}

bool is_finite(const Evaluation& evaluation) {
  // Unlike a search for the first fault, a count runs in SIMD lanes.
  return std::isfinite(evaluation.log_density) &&
         std::ranges::count_if(evaluation.gradient, [](double slope) { return !std::isfinite(slope); }) == 0;
}

// A step of length zero only files the state that substeps have reached.
bool needs_look(const Answer& answer) {
  if (!is_device_step(answer)) return !is_finite(*answer.evaluation);
  const LeapfrogOrder& order = *answer.leapfrog->order;
  return order.leapfrog.step != 0 && !(answer.leapfrog->outcome->energy < order.show_above);
}

Position in_model(const Answer& answer) {
  Position position(answer.point.size());
  std::ranges::copy(answer.point, position.point.begin());
  position.log_density = answer.evaluation->log_density;
  if (is_device_step(answer) && !answer.is_rejected) answer.chain->map().to_model(position);
  return position;
}

// Neither the kinetic energy at the start nor a change of coordinates could make up for a greater fall.
bool surely_diverges(const Chain& chain, double log_density) {
  const double most_fall = (2 * kDivergentEnergyError) + (10 * static_cast<double>(chain.draw().size()));
  return !(log_density > chain.in_model().log_density - most_fall);
}

}  // namespace

void stand_in_for_failures(std::span<const Answer> answers, Corrector& corrector) {
  if (std::ranges::none_of(answers, needs_look)) return;
  std::vector<const Answer*> failed;
  std::deque<Position> points;
  std::vector<Position*> wanted;
  for (const Answer& answer : answers) {
    if (!needs_look(answer)) continue;
    Position position = in_model(answer);
    if (is_device_step(answer) && std::isfinite(answer.leapfrog->outcome->energy)) {
      answer.correction->note_stray(position.point, position.log_density);
      continue;
    }
    failed.push_back(&answer);
    wanted.push_back(&points.emplace_back(std::move(position)));
  }
  corrector.evaluate_exactly(wanted);
  for (size_t k = 0; k < failed.size(); ++k) {
    const Answer& answer = *failed[k];
    *answer.evaluation = answer.correction->stand_in(std::move(points[k]));
    if (is_device_step(answer) && !surely_diverges(*answer.chain, answer.evaluation->log_density))
      answer.correction->retake_on_host();
  }
}

void ask_for_stray(const Correction& correction, LeapfrogOrder& order) {
  if (order.task == LeapfrogOrder::Task::Evaluate || !correction.wants_stray()) return;
  order.show_above = order.leapfrog.highest_energy - kDivergentEnergyError + Correction::kStrayEnergy;
}

}  // namespace stanpede::inference
