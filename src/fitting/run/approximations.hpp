// Draws from approximations of a model's posterior. Each sink is begun once the approximation is found.
#pragma once

#include "fitting/output/point_table.hpp"
#include "fitting/run/optimization.hpp"
#include "fitting/run/starts.hpp"
#include "inference/approximate/advi.hpp"
#include "inference/approximate/laplace.hpp"
#include "inference/approximate/pathfinder.hpp"
#include "inference/settings.hpp"

namespace stanpede::fitting {

struct LaplaceSettings {
  bool jacobian = settings::kLaplaceJacobian.preset;
  int draws = settings::kLaplaceDraws.preset;
  bool calculate_lp = settings::kLaplaceCalculateLp.preset;

  model::DensityForm density() const { return {.jacobian = jacobian}; }
};

// Columns: log_p__, log_q__ and the model's. `mode` is unconstrained. `watch`, if set, is shown the Hessian.
RunOutcome run_laplace(const model::Model& model, const LaplaceSettings& settings, const RunSettings& run,
                       std::span<const double> mode, Sink& sink,
                       const std::function<void(const inference::Curvature&)>& watch = {});

// The same at the mode that a search finds. Throws InputError if the search fails.
RunOutcome search_and_run_laplace(const model::Model& model, const inference::OptimizerSettings& search,
                                  const LaplaceSettings& settings, const RunSettings& run,
                                  const Starts& starts, Sink& sink, const IterateTaker& watch = {});

struct PathfinderSettings {
  inference::OptimizerSettings lbfgs = inference::PathSettings().lbfgs;
  int paths = settings::kPaths.preset;
  int elbo_draws = inference::PathSettings().elbo_draws;
  int path_draws = settings::kPathDraws.preset;
  // After resampling. Without that, all the paths' draws are written.
  int draws = settings::kPathfinderDraws.preset;
  bool psis_resample = settings::kPsisResample.preset;
  bool calculate_lp = settings::kPathfinderCalculateLp.preset;

  bool resamples() const { return paths > 1 && psis_resample && calculate_lp; }
  // For front ends whose users give only `draws`.
  void size_paths_for_draws() { path_draws = resamples() ? std::max(path_draws, draws) : draws; }
  static model::DensityForm density() { return {.drop_constants = false}; }
};

// Either may be empty.
struct PathfinderWatcher {
  std::function<void(const inference::Path&)> stepped;  // at each path's start, and after each iteration
  // Asked once for each path that succeeds. A sink that it gives gets all of that path's draws.
  std::function<Sink*(const inference::Path&)> sink_of;
};

struct PathfinderOutcome : RunOutcome {
  std::vector<inference::Path> paths;
};

// Columns: lp_approx__, lp__, path__ and the model's. Throws InputError if no path succeeds.
PathfinderOutcome run_pathfinder(const model::Model& model, const PathfinderSettings& settings,
                                 const RunSettings& run, const Starts& starts, Sink& sink,
                                 const PathfinderWatcher& watch = {});

struct VariationalSettings {
  inference::AdviSettings advi;
  int draws = settings::kAdviDraws.preset;

  static model::DensityForm density() { return {.drop_constants = false}; }
};

struct VariationalOutcome : RunOutcome {
  inference::Advi advi;
};

// Columns: lp__, log_p__, log_g__ and the model's. The first row is not a draw, but the approximation's mean.
VariationalOutcome run_variational(const model::Model& model, const VariationalSettings& settings,
                                   const RunSettings& run, const Starts& starts, Sink& sink,
                                   inference::AdviWatcher watch = {});

}  // namespace stanpede::fitting
