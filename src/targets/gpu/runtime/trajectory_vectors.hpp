// Which of one chain's vectors on the device has which role in its trajectory. It follows
// inference/hmc/trajectory.cpp, with numbers in place of vectors.
#pragma once

#include "targets/gpu/codegen/leapfrog_kernels.hpp"

namespace stanpede::targets::gpu {

class TrajectoryVectors {
 public:
  // Takes an order to Begin or Continue, for the slot that holds the newest state, if any does.
  Step plan(const LeapfrogOrder& order);
  // Takes what came of that step. Its state is then the newest.
  void advance(const Step& step, const LeapfrogOutcome& outcome, bool is_taken);

  // The state to which the slot's must be copied before it is overwritten, if it has a role. No slot then
  // holds the newest.
  VectorNumber leave_slot();

 private:
  struct End {
    VectorNumber state = kNoVector;
    VectorNumber momentum = kNoVector;
  };

  void begin(const LeapfrogOrder& order);
  bool has_role(VectorNumber state) const;
  VectorNumber free_momentum(VectorNumber taken = kNoVector) const;

  End moving_;
  End resting_;
  End substep_;  // the last step that was not taken
  bool forward_ = true;
  VectorNumber proposal_ = kNoVector;
  VectorNumber draw_ = kNoVector;
  VectorNumber in_slot_ = kNoVector;  // the state that has no copy yet
  decltype(Step::stretches) stretches_;
};

}  // namespace stanpede::targets::gpu
