#include "inference/optimize/optimizer.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <utility>

#include "inference/hmc/vector_loops.hpp"
#include "inference/optimize/quasi_newton.hpp"
#include "inference/optimize/scaling.hpp"

namespace stanpede::inference {
namespace {

// While the estimate of the curvature has yet to learn of a long ridge, a test of convergence may pass far
// from the mode. A few more iterations find the ridge.
constexpr int kPasses = 10;

// CmdStan's test for Newton's method, which has no setting.
constexpr double kNewtonTolerance = 1e-8;

constexpr double kFlattest = 1e-14;  // curvature, as a share of the greatest
constexpr int kMostHalvings = 100;

// With each curvature taken as negative, the direction climbs even where the density is not concave. The
// Hessian is first scaled to a unit diagonal, or parameters of very different sizes would hide one another.
std::optional<Vector> newton_direction(RowMatrix hessian, Vector gradient) {
  const size_t size = gradient.size();
  const Vector scales = scale_to_unit_diagonal(hessian);
  for (size_t k = 0; k < size; ++k) gradient[k] *= scales[k];
  const std::optional<Spectrum> spectrum = spectrum_of(hessian);
  if (!spectrum) return std::nullopt;
  const Vector& curvatures = spectrum->values;
  const double least = kFlattest * std::max({-curvatures.front(), curvatures.back(), 1.0});
  Vector direction(size);
  for (size_t k = 0; k < size; ++k) {
    const std::span<const double> axis = spectrum->vectors[k];
    add_multiple(dot_product(axis, gradient) / std::max(std::abs(curvatures[k]), least), axis, direction);
  }
  for (size_t k = 0; k < size; ++k) direction[k] *= scales[k];
  return direction;
}

// False if the Hessian is no guide, as at a kink: it is not finite, or promises a gain that is not there.
bool take_newton_step(Evaluator& evaluator, HessianEvaluator& hessians, const OptimizerSettings& settings,
                      Iterate& iterate) {
  Position& here = iterate.position;
  const std::optional<Vector> direction = newton_direction(hessians.at(here.point), here.gradient);
  iterate.evaluations += std::ssize(here.point);
  if (!direction) return false;
  const double earlier = here.log_density;
  const bool is_at_top = dot_product(*direction, here.gradient) / 2 <= kNewtonTolerance;
  iterate.first_alpha = 1;
  iterate.alpha = 0;
  for (int halvings = 0; halvings < kMostHalvings && iterate.alpha == 0; ++halvings) {
    const double alpha = std::ldexp(1.0, -halvings);
    Vector point = here.point;
    add_multiple(alpha, *direction, point);
    Position trial = evaluator.at(point);
    ++iterate.evaluations;
    if (!is_finite({trial.log_density, trial.gradient}) || trial.log_density < earlier) continue;
    here = std::move(trial);
    iterate.alpha = alpha;
  }
  iterate.step_norm = iterate.alpha * norm(*direction);
  iterate.gradient_norm = norm(here.gradient);
  const bool has_stalled = here.log_density - earlier <= kNewtonTolerance;
  if (has_stalled && !is_at_top) return false;
  if (++iterate.iteration >= settings.iterations) iterate.ending = Ending::OutOfIterations;
  if (has_stalled) iterate.ending = Ending::SmallChange;
  return true;
}

// Whoever loosens a tolerance wants an early end.
bool is_lenient(const OptimizerSettings& given) {
  const OptimizerSettings usual;
  return given.tol_obj > usual.tol_obj || given.tol_rel_obj > usual.tol_rel_obj ||
         given.tol_grad > usual.tol_grad || given.tol_rel_grad > usual.tol_rel_grad ||
         given.tol_param > usual.tol_param;
}

// Where coordinates differ greatly in scale, the search follows the steepest, and may pass its tests or fail
// before it has moved the others. So it starts again from measured scales, until that gains next to nothing.
class ConfirmedSearch {
 public:
  ConfirmedSearch(Evaluator& evaluator, const OptimizerSettings& settings, Iterate start)
      : evaluator_(evaluator), settings_(settings), climber_(settings, std::move(start), kPasses) {}

  Iterate run(const IterateWatcher& watch) {
    while (!climber_.finished()) {
      iterate_together(evaluator_, std::array{&climber_});
      if (climber_.finished()) confirm();
      if (!watch(climber_.iterate())) break;
    }
    return climber_.iterate();
  }

 private:
  void confirm() {
    const Iterate& last = climber_.iterate();
    const double rounding = DBL_EPSILON * std::max(std::abs(last.position.log_density), 1.0);
    const bool has_gained =
        last.position.log_density - at_restart_ > std::max(kSlightGain, settings_.tol_rel_obj * rounding);
    if (last.gradient_norm == 0 || (has_converged(last.ending) && is_lenient(settings_))) return;
    if (!has_gained) return climber_.end_with(final_ending(last, rounding));
    if (last.iteration >= settings_.iterations) return;
    auto [variances, evaluations] = measure_variances(evaluator_, last.position);
    at_restart_ = last.position.log_density;
    claimed_ = last.ending;
    climber_.restart(std::move(variances), evaluations);
  }

  Ending final_ending(const Iterate& last, double rounding) const {
    // Steps also grow small where the density jumps, or the program starts to reject.
    const double unmet = climber_.unmet_promise();
    const bool is_blocked = unmet > std::max(kSlightGain, settings_.tol_rel_obj * rounding);
    if (is_blocked && last.gradient_norm >= settings_.tol_grad) return Ending::LineSearchFailed;
    if (has_converged(last.ending)) return last.ending;
    if (has_converged(claimed_)) return claimed_;
    // At the very top there is no step to find. Only the gradient can show that.
    const bool is_at_top =
        last.ending == Ending::LineSearchFailed && unmet < settings_.tol_rel_grad * rounding;
    return is_at_top ? Ending::SmallRelativeGradient : last.ending;
  }

  Evaluator& evaluator_;
  const OptimizerSettings& settings_;
  QuasiNewton climber_;
  double at_restart_ = -HUGE_VAL;  // the log density
  Ending claimed_ = Ending::None;  // then
};

}  // namespace

bool has_converged(Ending ending) { return ending > Ending::None && ending < Ending::OutOfIterations; }

const char* describe(Ending ending) {
  switch (ending) {
    case Ending::LineSearchFailed: return "the line search found no step that gains enough";
    case Ending::SmallStep: return "the step is below its tolerance";
    case Ending::SmallChange: return "the gain in log density is below its tolerance";
    case Ending::SmallRelativeChange: return "the relative gain in log density is below its tolerance";
    case Ending::SmallGradient: return "the gradient is below its tolerance";
    case Ending::SmallRelativeGradient: return "the relative gradient is below its tolerance";
    case Ending::OutOfIterations: return "the limit on iterations is reached";
    case Ending::None: break;
  }
  return "the run was stopped";
}

Iterate optimize(Evaluator& evaluator, HessianEvaluator* hessians, const OptimizerSettings& settings,
                 Position start, const IterateWatcher& watch) {
  Iterate iterate = first_iterate(std::move(start));
  do {
    if (!watch(iterate) || iterate.ending != Ending::None) return iterate;
  } while (settings.algorithm == OptimizerSettings::Algorithm::Newton &&
           take_newton_step(evaluator, *hessians, settings, iterate));
  return ConfirmedSearch(evaluator, settings, std::move(iterate)).run(watch);
}

}  // namespace stanpede::inference
