#include "inference/hmc/device_trajectory.hpp"

#include <algorithm>

namespace stanpede::inference {

void DeviceTrajectory::begin(const Position& start, const Metric& /*metric*/, double step_size,
                             RandomStream random) {
  const double energy = draw_momentum(momentum_, random) - start.log_density;
  tree_.begin(start.log_density, energy, step_size, random);
}

void DeviceTrajectory::post(const LeapfrogSlot& slot, const Position& start, const Metric& metric) {
  using Task = LeapfrogOrder::Task;
  const bool begins = transition().leapfrogs == 0;
  slot_ = &slot;
  *slot.order = {.leapfrog = tree_.leapfrog(), .task = begins ? Task::Begin : Task::Continue, .chain = home_};
  if (!begins) return;
  std::ranges::copy(start.point, slot.point.begin());
  std::ranges::copy(start.gradient, slot.gradient.begin());
  std::ranges::copy(momentum_, slot.momentum.begin());
  std::ranges::copy(metric.scale, slot.scale.begin());
}

bool DeviceTrajectory::advance(const Evaluation& /*evaluation*/, const Metric& /*metric*/,
                               Position& selected) {
  if (!tree_.advance(*slot_->outcome)) return false;
  std::ranges::copy(slot_->draw, selected.point.begin());
  std::ranges::copy(slot_->draw_gradient, selected.gradient.begin());
  selected.log_density = transition().log_density;
  return true;
}

}  // namespace stanpede::inference
