// Counts what a chain's transitions meet, whether or not thinning keeps their draws.
#pragma once

#include "inference/diagnostics/mixing.hpp"
#include "inference/hmc/hamiltonian.hpp"
#include "io/transition_counts.hpp"

namespace stanpede::fitting {

class TransitionTally {
 public:
  // `max_depth` is 0 for an engine without trees.
  void take(const inference::Transition& transition, int max_depth);
  io::TransitionCounts counts() const;

  // A checkpoint may lack it. The count then starts from there.
  void archive(const Archive& archive);

 private:
  io::TransitionCounts counts_;
  inference::EnergyFraction energy_;
};

}  // namespace stanpede::fitting
