// Pathfinder (Zhang, Carpenter, Gelman and Vehtari, 2022). Each iterate of L-BFGS gives a normal
// approximation, and a path keeps the one with the best ELBO. The paths move in step, so that they share
// their batches.
#pragma once

#include <cmath>
#include <optional>

#include "inference/approximate/gaussian.hpp"
#include "inference/optimize/optimizer.hpp"
#include "inference/settings.hpp"

namespace stanpede::inference {

struct Path {
  int id = 1;
  Iterate last;
  double last_elbo = -HUGE_VAL;
  int64_t evaluations = 0;  // with those for the ELBOs

  std::optional<Gaussian> best;  // none if no iterate had a finite ELBO
  int best_iteration = 0;
  double best_elbo = -HUGE_VAL;
};

struct PathSettings {
  OptimizerSettings lbfgs{.iterations = settings::kPathIterations.preset};
  int elbo_draws = settings::kPathElboDraws.preset;
  uint64_t seed = 0;
  int first_id = settings::kFirstId.preset;
};

// Is shown each path at its start and after each iteration, on the caller's thread. False stops the run.
using PathWatcher = std::function<bool(const Path&)>;

// A path for each start.
std::vector<Path> follow_paths(Evaluator& evaluator, const PathSettings& settings,
                               std::vector<Position> starts, const PathWatcher& watch);

}  // namespace stanpede::inference
