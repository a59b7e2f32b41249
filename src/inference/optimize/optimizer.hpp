// Climbs to a mode of a density.
#pragma once

#include "inference/hessian.hpp"
#include "inference/settings.hpp"

namespace stanpede::inference {

// The names, meanings and defaults are CmdStan's. Newton's method reads only `iterations`.
struct OptimizerSettings {
  enum class Algorithm : uint8_t { Lbfgs, Bfgs, Newton };
  Algorithm algorithm = Algorithm::Lbfgs;
  int iterations = settings::kOptimizeIterations.preset;
  double init_alpha = settings::kInitAlpha.preset;
  double tol_obj = settings::kTolObj.preset;
  double tol_rel_obj = settings::kTolRelObj.preset;  // this and tol_rel_grad count machine epsilons
  double tol_grad = settings::kTolGrad.preset;
  double tol_rel_grad = settings::kTolRelGrad.preset;
  double tol_param = settings::kTolParam.preset;
  int history_size = settings::kHistory.preset;
};

// The values are those of CmdStan's column converged__.
enum class Ending : int8_t {
  LineSearchFailed = -1,
  None = 0,
  SmallStep = 10,
  SmallChange = 20,
  SmallRelativeChange = 21,
  SmallGradient = 30,
  SmallRelativeGradient = 31,
  OutOfIterations = 40,
};

bool has_converged(Ending ending);
// "the gradient is below its tolerance"
const char* describe(Ending ending);

struct Iterate {
  Position position;
  int iteration = 0;  // 0 is the start
  Ending ending = Ending::None;
  double step_norm = 0;
  double gradient_norm = 0;
  double alpha = 0;         // the multiple of the search direction that was taken
  double first_alpha = 0;   // and the one that was tried first
  int64_t evaluations = 1;  // so far
};

// Is shown the start and each iteration. False stops the run.
using IterateWatcher = std::function<bool(const Iterate&)>;

// `start` must be finite. The result's ending is None only if the watcher stopped the run. Only Newton's
// method needs `hessians`.
Iterate optimize(Evaluator& evaluator, HessianEvaluator* hessians, const OptimizerSettings& settings,
                 Position start, const IterateWatcher& watch);

}  // namespace stanpede::inference
