#include "inference/optimizer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "inference/differences.hpp"
#include "inference/quasi_newton.hpp"
#include "inference/vector_loops.hpp"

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
Vector newton_direction(Evaluator& evaluator, const Position& here) {
  const size_t size = here.point.size();
  RowMatrix hessian = difference_hessian(evaluator, here.point);
  Vector scales(size, 1.0);
  for (size_t k = 0; k < size; ++k) {
    if (hessian[k][k] != 0) scales[k] = 1 / std::sqrt(std::abs(hessian[k][k]));
  }
  Vector gradient = here.gradient;
  for (size_t row = 0; row < size; ++row) {
    gradient[row] *= scales[row];
    for (size_t column = 0; column < size; ++column) hessian[row][column] *= scales[row] * scales[column];
  }
  const std::optional<Spectrum> spectrum = spectrum_of(hessian);
  if (!spectrum) return here.gradient;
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

void take_newton_step(Evaluator& evaluator, const OptimizerSettings& settings, Iterate& iterate) {
  Position& here = iterate.position;
  const Vector direction = newton_direction(evaluator, here);
  const double earlier = here.log_density;
  iterate.evaluations += 2 * std::ssize(direction);
  iterate.first_alpha = 1;
  iterate.alpha = 0;
  for (int halvings = 0; halvings < kMostHalvings && iterate.alpha == 0; ++halvings) {
    const double alpha = std::ldexp(1.0, -halvings);
    Vector point = here.point;
    add_multiple(alpha, direction, point);
    Position trial = evaluator.at(point);
    ++iterate.evaluations;
    if (!is_finite({trial.log_density, trial.gradient}) || trial.log_density < earlier) continue;
    here = std::move(trial);
    iterate.alpha = alpha;
  }
  iterate.step_norm = iterate.alpha * norm(direction);
  iterate.gradient_norm = norm(here.gradient);
  if (++iterate.iteration >= settings.iterations) iterate.ending = Ending::OutOfIterations;
  if (here.log_density - earlier <= kNewtonTolerance) iterate.ending = Ending::SmallChange;
}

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

Iterate optimize(Evaluator& evaluator, const OptimizerSettings& settings, Position start,
                 const IterateWatcher& watch) {
  QuasiNewton climber(settings, std::move(start), kPasses);
  if (settings.algorithm == OptimizerSettings::Algorithm::Newton) {
    Iterate iterate = climber.iterate();
    while (watch(iterate) && iterate.ending == Ending::None) take_newton_step(evaluator, settings, iterate);
    return iterate;
  }
  while (watch(climber.iterate()) && !climber.finished()) iterate_together(evaluator, std::array{&climber});
  return climber.iterate();
}

}  // namespace stanpede::inference
