#include "targets/gpu/runtime/trajectory_vectors.hpp"

#include <algorithm>
#include <bitset>
#include <utility>

namespace stanpede::targets::gpu {

Step TrajectoryVectors::plan(const LeapfrogOrder& order) {
  const bool begins = order.task == LeapfrogOrder::Task::Begin;
  if (begins) begin(order);
  using From = LeapfrogOrder::From;
  if (const bool forward = order.leapfrog.step > 0;
      order.from == From::End && std::exchange(forward_, forward) != forward) {
    std::swap(moving_, resting_);
    for (Stretch& stretch : stretches_) std::swap(stretch.first, stretch.last);
  }
  const End substep = std::exchange(substep_, {});
  if (order.from == From::NewEnd) moving_ = substep;
  const End from = order.from == From::LastSubstep ? substep : moving_;
  if (order.most_error == HUGE_VAL) moving_.state = kNoVector;  // no later step will start there
  Move move{.step = order.leapfrog.step,
            .task = order.task,
            .chain = order.chain,
            .from = from.state == in_slot_ ? kInSlot : from.state,
            .old_momentum = from.momentum,
            .new_momentum = free_momentum(),
            .takes_state = static_cast<uint8_t>(begins && order.has_new_start),
            .takes_scale = static_cast<uint8_t>(begins && order.has_new_scale)};
  move.saved = leave_slot();
  return {.move = move,
          .leapfrog = order.leapfrog,
          .show_above = order.show_above,
          .joined_sum = order.leapfrog.joins > 0 ? free_momentum(move.new_momentum) : move.new_momentum,
          .proposal = proposal_,
          .draw = draw_,
          .stretches = stretches_};
}

void TrajectoryVectors::advance(const Step& step, const LeapfrogOutcome& outcome, bool is_taken) {
  const Leapfrog& leapfrog = step.leapfrog;
  const VectorNumber momentum = step.move.new_momentum;
  for (in_slot_ = 0; has_role(in_slot_);) ++in_slot_;
  (is_taken ? moving_ : substep_) = {in_slot_, momentum};
  if (!is_taken) return;
  if (leapfrog.proposes(outcome)) proposal_ = in_slot_;
  if (leapfrog.accepts(outcome)) draw_ = proposal_;
  if (leapfrog.ends(outcome)) {
    moving_.state = resting_.state = proposal_ = draw_;
    return;
  }
  const int level = leapfrog.joins;
  stretches_[level] = {step.joined_sum, level == 0 ? momentum : stretches_[level - 1].first, momentum};
  std::fill_n(stretches_.begin(), level, Stretch{});
}

VectorNumber TrajectoryVectors::leave_slot() {
  const VectorNumber state = std::exchange(in_slot_, kNoVector);
  return has_role(state) ? state : kNoVector;
}

void TrajectoryVectors::begin(const LeapfrogOrder& order) {
  if (order.has_new_start) {
    draw_ = 0;
    in_slot_ = kNoVector;
  }
  proposal_ = draw_;
  moving_ = resting_ = {.state = draw_, .momentum = 0};
  stretches_ = {Stretch{.sum = 0, .first = 0, .last = 0}};
}

bool TrajectoryVectors::has_role(VectorNumber state) const {
  return state == moving_.state || state == resting_.state || state == substep_.state || state == proposal_ ||
         state == draw_;
}

// The lowest, since that is the likeliest to be in the cache. The resting end's momentum is a stretch's.
VectorNumber TrajectoryVectors::free_momentum(VectorNumber taken) const {
  std::bitset<kNoVector + 1> used;
  used[taken] = used[moving_.momentum] = true;
  for (const Stretch& stretch : stretches_) {
    used[stretch.sum] = used[stretch.first] = used[stretch.last] = true;
  }
  VectorNumber free = 0;
  while (used[free]) ++free;
  return free;
}

}  // namespace stanpede::targets::gpu
