#include "inference/hmc/device_trajectory.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "inference/hmc/map_rows.hpp"

namespace stanpede::inference {

using From = LeapfrogOrder::From;

DeviceTrajectory::DeviceTrajectory(size_t dimension, int max_depth, int home, const TriangularMap& map)
    : tree_(max_depth),
      map_(map.is_identity() ? nullptr : std::make_shared<DeviceMap>(rows_of(map, dimension))),
      momentum_(dimension),
      next_momentum_(dimension),
      home_(home) {}

void DeviceTrajectory::begin(const Position& start, const Metric& /*metric*/, double step_size,
                             RandomStream random) {
  if (!is_drawn_) draw_ahead(random);
  is_drawn_ = false;
  std::swap(momentum_, next_momentum_);
  const double energy = next_kinetic_energy_ - start.log_density;
  tree_.begin(start.log_density, energy, step_size, next_random_);
  substeps_.begin_trajectory(energy);
  substeps_.begin(tree_.leapfrog().step);
}

void DeviceTrajectory::draw_ahead(RandomStream random) {
  next_kinetic_energy_ = draw_momentum(next_momentum_, random);
  next_random_ = random;
  is_drawn_ = true;
}

void DeviceTrajectory::keep_momentum() {
  std::swap(momentum_, next_momentum_);
  is_drawn_ = true;
}

void DeviceTrajectory::post(const LeapfrogSlot& slot, const Position& start, const Metric& metric) {
  slot_ = &slot;
  *slot.order = next_order();
  if (transition().leapfrogs == 0 && slot.order->from == From::End) send_start(slot, start, metric);
}

// A step that has been cut joins the tree by a step of length zero. If it is void, that one diverges, so
// that the device sends the draw.
LeapfrogOrder DeviceTrajectory::next_order() const {
  LeapfrogOrder order{.leapfrog = tree_.leapfrog(), .task = LeapfrogOrder::Task::Continue, .chain = home_};
  if (!cuts_steps_) return order;
  Leapfrog& leapfrog = order.leapfrog;
  if (cut_step_) {
    order.from = From::SameEnd;
    leapfrog.step = 0;
    if (cut_step_->joins < 0 || leapfrog.diverges(*cut_step_)) leapfrog.highest_energy = -HUGE_VAL;
    return order;
  }
  order.from = substeps_.from();
  order.start_energy = substeps_.start_energy();
  order.most_error = order.from == From::End ? Substeps::kWidestEnergyRange : -1;
  if (order.from != From::End)
    leapfrog = {.step = substeps_.substep(), .highest_energy = leapfrog.highest_energy};
  return order;
}

void DeviceTrajectory::send_start(const LeapfrogSlot& slot, const Position& start, const Metric& metric) {
  if (has_new_scale_ && metric.is_diagonal()) {
    low_rank_.reset();
  } else if (has_new_scale_ && (!low_rank_ || low_rank_->stretches != metric.stretches ||
                                low_rank_->directions != metric.directions.values)) {
    low_rank_ = std::make_shared<LowRankPart>(LowRankPart{metric.directions.values, metric.stretches});
  }
  LeapfrogOrder& order = *slot.order;
  order.task = LeapfrogOrder::Task::Begin;
  // A whitened gradient does not come back to the same bits, and a resumed chain has only the host's.
  order.has_new_start = has_new_start_ || low_rank_;
  order.has_new_scale = has_new_scale_;
  order.map = map_;
  order.low_rank = low_rank_;
  if (order.has_new_start) {
    std::ranges::copy(start.point, slot.point.begin());
    std::ranges::copy(start.gradient, slot.gradient.begin());
  }
  if (low_rank_) {
    Vector force(start.gradient.size());
    metric.whiten(start.gradient, force);
    std::ranges::transform(force, metric.scale, slot.gradient.begin(), std::divides());
  }
  std::ranges::copy(momentum_, slot.momentum.begin());
  if (has_new_scale_) std::ranges::copy(metric.scale, slot.scale.begin());
}

bool DeviceTrajectory::advance(const Evaluation& /*evaluation*/, const Metric& metric, Position& selected) {
  LeapfrogOutcome outcome = *slot_->outcome;
  if (cut_step_) {
    const int joins = cut_step_->joins < 0 ? cut_step_->joins : outcome.joins;
    outcome = *std::exchange(cut_step_, std::nullopt);
    outcome.joins = joins;
  } else if (cuts_steps_) {
    const bool is_whole = substeps_.from() == From::End;
    const std::optional<LeapfrogOutcome> ended = substeps_.advance(outcome);
    if (!is_whole) cut_step_ = ended;
    if (!is_whole || !ended) return false;
  }
  if (tree_.advance(outcome, cuts_steps_ ? substeps_.uncut_energy() : outcome.energy)) {
    take_draw(metric, selected);
    return true;
  }
  substeps_.begin(tree_.leapfrog().step);
  return false;
}

void DeviceTrajectory::take_draw(const Metric& metric, Position& selected) {
  std::ranges::copy(slot_->draw, selected.point.begin());
  if (low_rank_) {
    std::ranges::transform(slot_->draw_gradient, metric.scale, selected.gradient.begin(), std::multiplies());
    selected.gradient = metric.unwhitened(selected.gradient);
  } else {
    std::ranges::copy(slot_->draw_gradient, selected.gradient.begin());
  }
  has_new_start_ = low_rank_ != nullptr;
  has_new_scale_ = false;
  selected.log_density = tree_.transition().log_density;
}

}  // namespace stanpede::inference
