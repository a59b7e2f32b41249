// The kernels that stand around a gradient's when the device keeps the trajectories. `drift` takes half a
// step and posts the point, `kick` takes the other half and sums what the U-turn checks need, and `settle`
// acts on the sampler's choices and reports. See density/leapfrog.hpp.
#pragma once

#include <string>

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

// Sizes are in words. Each mailbox has a head for every slot, which crosses on every trip, and after all the
// heads a tail for every slot, which seldom does.
struct LeapfrogLayout {
  LeapfrogLayout(int64_t dimension, int slots, int max_depth, const Machine& machine);

  static constexpr int kOrderWords = 6;
  static constexpr int kReportWords = 4;  // the outcome, then the failure

  // The point, the gradient, the momentum and the scale.
  int64_t tail_in(int slot) const { return (int64_t{kOrderWords} * slots) + (4 * dimension * slot); }
  // A word for the log density, the gradient, the draw and the rejected point.
  int64_t tail_out(int slot) const { return (int64_t{kReportWords} * slots) + ((1 + 3 * dimension) * slot); }

  int64_t dimension;
  int slots;
  int lanes;        // of a group
  int groups;       // for one slot
  int64_t sums;     // the most that a step takes
  int64_t vectors;  // of a chain
  int64_t stride;   // between a chain's vectors
  int64_t words;    // on the device, for each slot
};

std::string leapfrog_source(const LeapfrogLayout& layout, const Machine& machine);

}  // namespace stanpede::targets::gpu
