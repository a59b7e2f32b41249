// What the sampler and a device that keeps its trajectories say to each other.
//
// Note [Choices as bounds]. After a leapfrog step, NUTS chooses at random whether the new state becomes the
// proposal, and whether the proposal becomes the draw. Each choice grows likelier as the state's energy
// falls. So the sampler draws its random numbers before the step, and states each choice as a bound on that
// energy. Whoever holds the vectors can then act on the choices at once, and a step needs no second round
// trip.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>

namespace stanpede {

struct DeviceMap;
struct LowRankPart;

// Whether the host would take longer over the chains' leapfrog steps than a device takes to start them.
inline bool is_worth_keeping_on_device(int chains, int64_t dimension) {
  constexpr int64_t kLeastCoordinates = 4096;
  return chains * dimension >= kLeastCoordinates;
}

struct LeapfrogOutcome {
  double log_density = 0;
  double energy = 0;  // infinite where the density or its gradient is not finite
  int32_t joins = 0;  // those that showed no U-turn
};

// One step of a trajectory. It has a twin in targets/gpu/codegen/leapfrog_kernels.cpp.
struct Leapfrog {
  double step = 0;            // negative to go back in time
  double highest_energy = 0;  // the step diverges above it
  double propose_below = 0;
  double accept_below = 0;  // minus infinity unless the step ends a doubling
  int32_t joins = 0;        // see Note [The tree as a binary counter]
  int32_t is_last = 0;

  // Above the sum of the momentum's squares, unless the step diverges. Adding it to a square and taking it
  // away again rounds that as Note [The same bits on host and device] asks.
  double grid(double log_density) const { return 4 * std::abs(highest_energy + log_density); }

  bool diverges(const LeapfrogOutcome& outcome) const { return !(outcome.energy <= highest_energy); }
  bool proposes(const LeapfrogOutcome& outcome) const {
    return !diverges(outcome) && outcome.energy < propose_below;
  }
  // A turn within the doubling voids it; one across the whole trajectory, the last join, only ends it.
  bool is_sound(const LeapfrogOutcome& outcome) const {
    return !diverges(outcome) && outcome.joins >= joins - 1;
  }
  bool accepts(const LeapfrogOutcome& outcome) const {
    return is_sound(outcome) && outcome.energy < accept_below;
  }
  bool ends(const LeapfrogOutcome& outcome) const {
    return diverges(outcome) || outcome.joins < joins || is_last != 0;
  }
};

struct LeapfrogOrder {
  enum class Task : int32_t {
    Evaluate,  // only give the gradient at the slot's point
    Begin,     // start a trajectory, and take its first step
    Continue,
    Wait,  // do nothing, and leave alone what the slot shares with the host
  };
  // Where it starts. All but the first are for the substeps of a step that was not taken.
  enum class From : uint8_t {
    End,      // of the trajectory, on the side that the step's sign gives
    SameEnd,  // whatever its sign
    LastSubstep,
    NewEnd,  // the last substep, which first replaces that end
  };

  // If not, the trajectory stays as it was.
  bool is_taken(const LeapfrogOutcome& outcome) const {
    return std::abs(outcome.energy - start_energy) <= most_error;
  }
  bool ends(const LeapfrogOutcome& outcome) const { return is_taken(outcome) && leapfrog.ends(outcome); }

  Leapfrog leapfrog;
  Task task = Task::Evaluate;
  int32_t chain = 0;  // whose trajectory: below the number of slots, and its own in any slot
  // For Begin. If not, the start is the chain's last draw, and the scale is that of its last trajectory.
  bool has_new_start = true;
  bool has_new_scale = true;
  // For Begin too, and null if the metric has none. Under a map, all vectors are in the sampler's
  // coordinates. Under a low-rank part, a gradient is the whitened one over the scale.
  std::shared_ptr<const DeviceMap> map;
  std::shared_ptr<const LowRankPart> low_rank;

  From from = From::End;
  double start_energy = 0;
  double most_error = HUGE_VAL;  // negative for a substep, which is never taken

  // Unless the energy is below this, the step's point comes back. It is in the model's coordinates only if it
  // is rejected.
  double show_above = HUGE_VAL;
};

// One slot's part of the memory that the host shares with the device.
struct LeapfrogSlot {
  LeapfrogOrder* order;
  // Only Begin reads these, and only the new ones. The momentum always is.
  std::span<double> point;
  std::span<double> gradient;
  std::span<double> momentum;
  std::span<double> scale;

  const LeapfrogOutcome* outcome;
  // Only a step that ends its trajectory writes these.
  std::span<const double> draw;
  std::span<const double> draw_gradient;
};

}  // namespace stanpede
