// The kernels that stand around a gradient's when the device keeps the trajectories. `drift` takes half a
// step and posts the point, `kick` takes the other half and sums what the U-turn checks need, and `settle`
// acts on the sampler's choices and reports. See density/leapfrog.hpp.
#pragma once

#include <string>

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

// Each pinned buffer has a head for every slot, which crosses on every round trip, and after all the heads a
// tail for every slot, which seldom does.
struct LeapfrogLayout {
  LeapfrogLayout(int64_t dimension, int slots, int max_depth, const Machine& machine);

  static constexpr int64_t kOrderBytes = 48;
  static constexpr int64_t kReportBytes = 32;  // the outcome, then the failure

  int64_t vector_bytes() const { return bytes_of(dimension); }
  // The offset of the point, the gradient, the momentum and the scale.
  int64_t tail_in(int slot) const { return (kOrderBytes * slots) + (4 * vector_bytes() * slot); }
  // The offset of the log density, the gradient, the draw and the rejected point.
  int64_t tail_out(int slot) const {
    return (kReportBytes * slots) + ((kElementBytes + 3 * vector_bytes()) * slot);
  }

  int64_t dimension;
  int slots;
  int thread_count;    // of a group
  int groups;          // for one slot
  int64_t sums;        // the most that a step takes
  int64_t vectors;     // of a chain
  int64_t stride;      // between a chain's vectors, in elements
  int64_t work_bytes;  // on the device, for each slot
};

std::string leapfrog_source(const LeapfrogLayout& layout, const Machine& machine);

}  // namespace stanpede::targets::gpu
