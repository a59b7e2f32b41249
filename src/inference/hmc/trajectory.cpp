#include "inference/hmc/trajectory.hpp"

#include <utility>

#include "inference/hmc/vector_loops.hpp"

namespace stanpede::inference {
namespace {

// Whether both ends of a stretch still move along its summed momentum, which comes in two parts.
bool moves_apart(const Vector& first, const Vector& last, const Vector& older_sum, const Vector& newer_sum) {
  const size_t size = older_sum.size();
  double first_progress = 0;
  double last_progress = 0;
#pragma omp simd reduction(+ : first_progress, last_progress)
  for (size_t i = 0; i < size; ++i) {
    const double velocity = older_sum[i] + newer_sum[i];
    first_progress += velocity * first[i];
    last_progress += velocity * last[i];
  }
  return first_progress > 0 && last_progress > 0;
}

}  // namespace

Trajectory::Trajectory(size_t dimension, int max_depth, bool keeps_momentum)
    : tree_(max_depth),
      keeps_momentum_(keeps_momentum),
      ends_{Particle(dimension), Particle(dimension)},
      stretches_(max_depth, Stretch(dimension)),
      proposal_(dimension),
      accepted_(dimension) {}

void Trajectory::begin(const Position& start, const Metric& metric, double step_size, RandomStream random) {
  const double energy = ends_[0].launch(start, metric, random);
  ends_[1] = ends_[0];
  substeps_.begin_trajectory(energy);
  has_accepted_ = false;
  if (keeps_momentum_) selected_momentum_ = ends_[0].momentum;
  tree_.begin(start.log_density, energy, step_size, random);
  keep_stretch(0);
  begin_leapfrog(metric);
}

bool Trajectory::advance(const Evaluation& evaluation, const Metric& metric, Position& selected) {
  const std::optional<LeapfrogOutcome> ended = end_leapfrog(evaluation, metric);
  if (!ended) return false;
  const LeapfrogOutcome& outcome = *ended;
  const Leapfrog& leapfrog = tree_.leapfrog();
  const Particle& end = ends_[forward_];
  if (leapfrog.proposes(outcome)) {
    proposal_ = end.position;
    if (keeps_momentum_) proposal_momentum_ = end.momentum;
  }
  if (leapfrog.accepts(outcome)) {
    has_accepted_ = true;
    std::swap(accepted_, proposal_);
    std::swap(selected_momentum_, proposal_momentum_);
  }
  if (tree_.advance(outcome, cuts_steps_ ? substeps_.uncut_energy() : outcome.energy)) {
    if (has_accepted_) std::swap(selected, accepted_);
    return true;
  }
  if (!tree_.transition().is_static) keep_stretch(outcome.joins);
  begin_leapfrog(metric);
  return false;
}

// Nothing while its substeps go on.
std::optional<LeapfrogOutcome> Trajectory::end_leapfrog(const Evaluation& evaluation, const Metric& metric) {
  const Leapfrog& leapfrog = tree_.leapfrog();
  Particle& moving = is_going_back() ? other_ : ends_[forward_];
  const double step = cuts_steps_ ? substeps_.substep() : leapfrog.step;
  const double energy = moving.end_leapfrog(step, metric, evaluation, leapfrog.grid(evaluation.log_density));
  newest_energy_ = energy;
  std::optional<LeapfrogOutcome> outcome = {{.log_density = evaluation.log_density, .energy = energy}};
  if (cuts_steps_) outcome = substeps_.advance(*outcome);
  if (!outcome) {
    begin_substep(metric);
  } else if (outcome->joins == 0 && !leapfrog.diverges(*outcome)) {
    while (outcome->joins < leapfrog.joins && join(outcome->joins)) ++outcome->joins;
  }
  return outcome;
}

void Trajectory::begin_substep(const Metric& metric) {
  Particle& end = ends_[forward_];
  Particle& moving = substeps_.goes_back() ? other_ : end;
  if (substeps_.from() != LeapfrogOrder::From::LastSubstep) moving = substeps_.goes_back() ? end : other_;
  moving.begin_leapfrog(substeps_.substep(), metric);
}

void Trajectory::begin_leapfrog(const Metric& metric) {
  const double step = tree_.leapfrog().step;
  if (const bool forward = step > 0; std::exchange(forward_, forward) != forward) {
    Stretch& whole = stretches_[tree_.transition().depth];
    std::swap(whole.first, whole.last);
  }
  if (cuts_steps_) {
    substeps_.begin(step);
    other_ = ends_[forward_];
  }
  ends_[forward_].begin_leapfrog(step, metric);
}

// Adds the newest 2^level states to the stretch before them, and gives false on a U-turn. Besides the two
// together, it tests each with the nearest state of the other, which finds the turns that fall on the seam.
bool Trajectory::join(int level) {
  Stretch& older = stretches_[level];
  const Vector& last = ends_[forward_].momentum;
  const Vector& first = level == 0 ? last : stretches_[level - 1].first;
  const Vector& newer_sum = level == 0 ? last : stretches_[level - 1].momentum_sum;
  // Between two single states, all three tests are the same.
  const bool seam_holds = level == 0 || (moves_apart(older.first, first, older.momentum_sum, first) &&
                                         moves_apart(older.last, last, older.last, newer_sum));
  if (!seam_holds || !moves_apart(older.first, last, older.momentum_sum, newer_sum)) return false;
  add_multiple(1, newer_sum, older.momentum_sum);
  return true;
}

// Files the newest 2^level states, which join() has left one level down.
void Trajectory::keep_stretch(int level) {
  Stretch& kept = stretches_[level];
  const Vector& newest = ends_[forward_].momentum;
  if (level == 0) {
    kept.momentum_sum = newest;
    kept.first = newest;
  } else {
    std::swap(kept, stretches_[level - 1]);
  }
  kept.last = newest;
}

}  // namespace stanpede::inference
