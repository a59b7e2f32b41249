#include "inference/trajectory.hpp"

#include <bit>
#include <cmath>

#include "inference/vector_loops.hpp"

namespace stanpede::inference {
namespace {

constexpr double kDivergentEnergyError = 1000;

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
    : max_depth_(max_depth),
      keeps_momentum_(keeps_momentum),
      ends_{Particle(dimension), Particle(dimension)},
      stretches_(max_depth, Stretch(dimension)),
      proposal_(dimension) {}

void Trajectory::begin(const Position& start, const Metric& metric, double step_size,
                       const RandomStream& random) {
  random_ = random;
  start_energy_ = ends_[0].launch(start, metric, random_);
  ends_[1] = ends_[0];
  if (keeps_momentum_) selected_momentum_ = ends_[0].momentum;
  least_energy_ = start_energy_;
  weight_ = 1;
  transition_ = {.log_density = start.log_density, .step_size = step_size, .energy = start_energy_};
  keep_stretch(0);
  begin_doubling();
  ends_[forward_].begin_leapfrog(signed_step(), metric);
}

bool Trajectory::advance(const Evaluation& evaluation, const Metric& metric, Position& selected) {
  const double energy = ends_[forward_].end_leapfrog(signed_step(), metric, evaluation);
  ++transition_.leapfrogs;
  transition_.add_acceptance(energy - start_energy_);
  transition_.divergent = energy - start_energy_ > kDivergentEnergyError;
  if (!transition_.divergent && take_state(energy, selected)) {
    ends_[forward_].begin_leapfrog(signed_step(), metric);
    return false;
  }
  transition_.acceptance /= transition_.leapfrogs;
  transition_.symmetric_acceptance /= transition_.leapfrogs;
  return true;
}

void Trajectory::begin_doubling() {
  const bool forward = random_.uniform() > 0.5;
  Stretch& whole = stretches_[transition_.depth];
  if (forward != forward_) std::swap(whole.first, whole.last);
  forward_ = forward;
  doubling_weight_ = 0;
}

// Whether the trajectory goes on. See Note [The tree as a binary counter].
bool Trajectory::take_state(double energy, Position& selected) {
  consider_proposal(energy);
  const int carries = std::countr_one(static_cast<uint32_t>(transition_.leapfrogs));
  const bool ends_doubling = carries > transition_.depth;
  for (int level = 0; level < carries; ++level) {
    // A turn within the doubling voids it; one across the whole trajectory only ends it.
    if (level == transition_.depth) accept_doubling(selected);
    if (!join(level)) return false;
  }
  if (transition_.depth == max_depth_) return false;
  keep_stretch(carries);
  if (ends_doubling) begin_doubling();
  return true;
}

// Each state of the doubling ends up as the proposal with a probability in proportion to its weight.
void Trajectory::consider_proposal(double energy) {
  double weight = std::exp(-std::abs(energy - least_energy_));
  if (energy < least_energy_) {
    least_energy_ = energy;
    weight_ *= weight;
    doubling_weight_ *= weight;
    weight = 1;
  }
  doubling_weight_ += weight;
  if (random_.uniform() * doubling_weight_ < weight) {
    proposal_ = ends_[forward_].position;
    proposal_energy_ = energy;
    if (keeps_momentum_) proposal_momentum_ = ends_[forward_].momentum;
  }
}

// Biased progressive sampling: the new half is weighed against the old, not against their sum, to favour long
// moves.
void Trajectory::accept_doubling(Position& selected) {
  if (random_.uniform() * weight_ < doubling_weight_) {
    std::swap(selected, proposal_);
    std::swap(selected_momentum_, proposal_momentum_);
    transition_.log_density = selected.log_density;
    transition_.energy = proposal_energy_;
  }
  weight_ += doubling_weight_;
  ++transition_.depth;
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
