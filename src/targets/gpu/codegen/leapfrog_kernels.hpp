// The kernels that stand around a gradient's when the device keeps the trajectories. `drift` takes half a
// step and moves the point, `kick` takes the other half and sums what the U-turn checks need, and `settle`
// reports, and sends the draw if the trajectory has ended. See density/leapfrog.hpp.
//
// With many parameters a step's time is that of its passes over memory. So a chain's newest point and
// gradient stay where the gradient's kernels have them, and the host names the vectors for each step, rather
// than have any copied from one role to the next.
#pragma once

#include <array>
#include <string>

#include "density/leapfrog.hpp"
#include "targets/gpu/codegen/translation.hpp"

namespace stanpede::targets::gpu {

// A chain has a few states, each a point with its gradient, and a pool of momenta and their sums.
using VectorNumber = uint8_t;
inline constexpr int kStates = 5;
inline constexpr VectorNumber kInSlot = 254;  // stands for the state that the gradient's kernels hold
inline constexpr VectorNumber kNoVector = 255;

// The next three have twins in the kernels' text.

// What `drift` does in one slot.
struct Move {
  double step = 0;
  LeapfrogOrder::Task task = LeapfrogOrder::Task::Wait;
  int32_t chain = 0;
  VectorNumber saved = kNoVector;  // the state that first takes a copy of the slot's
  VectorNumber from = kInSlot;     // the state that the step starts from
  VectorNumber old_momentum = 0;
  VectorNumber new_momentum = 0;
  uint8_t takes_state = 0;  // from the host, as Begin always takes the momentum
  uint8_t takes_scale = 0;
  std::array<uint8_t, 10> padding = {};
};

// The momenta of consecutive states: their sum, and those at the two ends.
struct Stretch {
  VectorNumber sum = kNoVector;
  VectorNumber first = kNoVector;
  VectorNumber last = kNoVector;
};

// What `kick` and `settle` do in one slot.
struct Step {
  Move move;
  Leapfrog leapfrog;
  double show_above = 0;
  VectorNumber joined_sum = 0;
  VectorNumber proposal = 0;  // these two are states
  VectorNumber draw = 0;
  std::array<Stretch, 31> stretches;  // by level
};

// Each pinned buffer has a head for every slot, which crosses on every round trip, and after all the heads a
// tail for every slot, which seldom does. The input's heads are the moves, and then the steps.
struct LeapfrogLayout {
  LeapfrogLayout(const RegionCode& region, int slots, int max_depth, const Machine& machine);

  static constexpr int64_t kReportBytes = 32;  // the outcome, then the failure

  int64_t vector_bytes() const { return bytes_of(dimension); }
  int64_t step_at(int slot) const { return (int64_t{sizeof(Move)} * slots) + (int64_t{sizeof(Step)} * slot); }
  // The offset of the point, the gradient, the momentum and the scale.
  int64_t tail_in(int slot) const { return step_at(slots) + (4 * vector_bytes() * slot); }
  // The offset of the log density, the gradient, the draw and the point that is shown.
  int64_t tail_out(int slot) const {
    return (kReportBytes * slots) + ((kElementBytes + 3 * vector_bytes()) * slot);
  }

  int64_t dimension;
  int slots;
  int tile;          // the slots whose points are interleaved, and which share a group
  int thread_count;  // of a group, for each slot
  int elements;      // that a thread holds at once
  int64_t share;     // the elements of one group
  int groups;        // for one tile
  int settling_threads;
  int settling_groups;  // for one slot
  int64_t sums;         // the most that a step takes
  int64_t vectors;      // of a chain
  int64_t stride;       // between a chain's vectors, in elements
  int64_t work_bytes;   // on the device, for each slot
};

// The sizes, types and macros through which a kernel finds the slots and the chains' vectors.
std::string leapfrog_names(const LeapfrogLayout& layout, const RegionCode& region, const Machine& machine);

std::string leapfrog_source(const LeapfrogLayout& layout, const RegionCode& region, const Machine& machine);

}  // namespace stanpede::targets::gpu
