// Has float64 stand in wherever float32 fails in a tick. See Note [Exact draws from float32].
//
// A device that keeps a trajectory has taken its step before the host hears of the failure. If the step would
// diverge in float64 too, that stands. Otherwise the chain takes the whole transition again on the host.
#pragma once

#include "density/leapfrog.hpp"
#include "inference/precision/corrector.hpp"

namespace stanpede::inference {

// What the float32 gradient has given one chain.
struct Answer {
  const Chain* chain;
  Correction* correction;
  std::span<const double> point;
  const LeapfrogSlot* leapfrog;  // null unless the batch keeps trajectories
  Evaluation* evaluation;
  bool is_rejected;
};

// Mends the evaluations, and notes the strays that a device has shown.
void stand_in_for_failures(std::span<const Answer> answers, Corrector& corrector);

// For an order that a chain in mixed precision has just posted.
void ask_for_stray(const Correction& correction, LeapfrogOrder& order);

}  // namespace stanpede::inference
