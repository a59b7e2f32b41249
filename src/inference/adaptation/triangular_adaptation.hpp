// Learns a triangular map in warm-up: when to look for one, with how much effort, and whether it pays.
//
// A fit goes through the coordinates from the last to the first, as a sparse Cholesky factorisation does.
// Each is fitted to its parents. Its slope is then passed back to them, which leaves theirs as if it had been
// integrated out, and they become one another's candidates.
#pragma once

#include <deque>
#include <optional>

#include "inference/adaptation/couplings.hpp"
#include "inference/hmc/chain_settings.hpp"

namespace stanpede::inference {

class TriangularAdaptation {
 public:
  TriangularAdaptation(const ChainSettings& settings, size_t dimension);

  // Whether a CouplingProbe must come before the next transition.
  bool needs_probe() const { return probed_parents_ > 0; }
  CouplingProbe::Plan probe_plan(const std::deque<Position>& draws) const;
  void take_couplings(Couplings couplings);

  // Takes each iteration in turn, with the latest draws in the coordinates of `map`. Gives a better map, if
  // it has looked for one and found it.
  std::optional<TriangularMap> learn(int iteration, const Transition& transition,
                                     const std::deque<Position>& draws, const TriangularMap& map);

  void archive(const Archive& archive);

 private:
  double cost_of(const TriangularMap& map, const FisherMoments& moments, bool is_widened) const;
  std::optional<TriangularMap> better_map(const std::deque<Position>& draws, const TriangularMap& map,
                                          const FisherMoments& present, double budget);

  std::shared_ptr<const std::vector<int>> order_;
  int warmup_;
  int threads_;
  int chains_in_step_;  // they take turns in a device's time, but fit their maps side by side
  StepWork work_;

  size_t fits_ = 0;  // that have fallen due
  int failures_ = 0;
  double leapfrogs_ = 0;  // in a recent transition, on average
  size_t probed_parents_ = 0;
  Couplings couplings_;  // empty before the probe
};

}  // namespace stanpede::inference
