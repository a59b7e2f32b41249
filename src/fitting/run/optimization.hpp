// Finds a model's mode.
#pragma once

#include "fitting/output/point_table.hpp"
#include "fitting/run/starts.hpp"
#include "inference/optimize/optimizer.hpp"
#include "inference/settings.hpp"

namespace stanpede::fitting {

struct OptimizeSettings {
  inference::OptimizerSettings optimizer;
  bool jacobian = settings::kOptimizeJacobian.preset;
  bool save_iterations = settings::kSaveIterations.preset;

  // For ModelOptions::density, here and in the other algorithms' settings.
  model::DensityForm density() const { return {.jacobian = jacobian}; }
};

struct Optimum : RunOutcome {
  inference::Iterate last;  // a failed line search is its ending and a warning, not an exception
};

using IterateTaker = std::function<void(const inference::Iterate&)>;

// `watch`, if set, is shown the start and each iteration.
Optimum find_optimum(const model::Model& model, const OptimizeSettings& settings, const RunSettings& run,
                     const Starts& starts, const IterateTaker& watch = {});

// The same, with rows: lp__, converged__ and the model's columns. The last is the optimum, or where the run
// stopped.
Optimum run_optimize(const model::Model& model, const OptimizeSettings& settings, const RunSettings& run,
                     const Starts& starts, Sink& sink, const IterateTaker& watch = {});

}  // namespace stanpede::fitting
