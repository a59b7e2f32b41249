#include "inference/approximate/laplace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "inference/hmc/vector_loops.hpp"
#include "inference/optimize/optimizer.hpp"
#include "inference/optimize/scaling.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

using Namer = std::function<std::string(int)>;

// In standard deviations.
constexpr double kOffMode = 0.1;
constexpr double kProbeLength = 1e-7;

constexpr double kMostCurvatureChange = 0.2;
constexpr int kPowerIterations = 8;
constexpr int kMostNewtonSteps = 50;

constexpr double kFlatEigenvalue = 1e-10;  // of a unit diagonal
constexpr double kNamedShare = 0.999;
constexpr size_t kMostNames = 8;

// The parameters that hold nearly all of the weight. Of many elements, just their variables.
std::string parameters_in(const Vector& weights, const Namer& name) {
  std::vector<int> places(weights.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](int k) { return std::pair(-weights[k], k); });
  double left = kNamedShare * std::accumulate(weights.begin(), weights.end(), 0.0);
  size_t count = 0;
  do {
    left -= weights[places[count++]];
  } while (left > 0 && count < places.size());
  places.resize(count);
  std::ranges::sort(places);

  std::vector<std::string> names;
  for (const int k : places) {
    std::string text = name(k);
    if (count > kMostNames) text.resize(std::min(text.find('['), text.size()));
    if (names.empty() || names.back() != text) names.push_back(std::move(text));
  }
  if (names.size() == 1) return names.front();
  return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

struct FlatDirection : InputError {
  using InputError::InputError;
};

[[noreturn]] void refuse_flatness(const Vector& weights, const Namer& name) {
  throw FlatDirection(fmt::format(
      "there is no single mode here: the log density is flat or curves upward, along {}\n"
      "Check that the data or a prior pins these parameters down, that no predictor is nearly constant or "
      "repeats others, and that the optimizer converged, with the same choice of Jacobian.",
      parameters_in(weights, name)));
}

void refuse_unless_finite(std::span<const double> curvatures, const Namer& name) {
  Vector weights;
  for (const double curvature : curvatures) weights.push_back(std::isfinite(curvature) ? 0 : 1);
  if (std::ranges::max(weights) == 0) return;
  throw InputError(
      fmt::format("the curvature of the log density is not finite at or beside the mode, along {}\n"
                  "Laplace's method needs a smooth mode that lies inside the parameters' range.",
                  parameters_in(weights, name)));
}

[[noreturn]] void refuse_indefinite(RowMatrix precision, const Namer& name) {
  const size_t size = precision.rows;
  Vector weights(size);
  for (size_t k = 0; k < size; ++k) weights[k] = precision[k][k];
  refuse_unless_finite(weights, name);
  for (size_t k = 0; k < size; ++k)
    weights[k] = std::accumulate(precision[k].begin(), precision[k].end(), 0.0);
  refuse_unless_finite(weights, name);

  scale_to_unit_diagonal(precision);
  const std::optional<Spectrum> spectrum = spectrum_of(precision);
  std::ranges::fill(weights, spectrum ? 0 : 1);
  for (size_t j = 0; spectrum && j < size && (j == 0 || spectrum->values[j] < kFlatEigenvalue); ++j) {
    for (size_t k = 0; k < size; ++k) weights[k] += std::pow(spectrum->vectors[j][k], 2);
  }
  refuse_flatness(weights, name);
}

// With R'R for the negative Hessian, the approximation's A is the inverse of R.
struct InverseRoot {
  RowMatrix upper;

  void operator()(std::span<double> z) const {
    for (size_t k = z.size(); k-- > 0;)
      z[k] = (z[k] - dot_product(upper[k].subspan(k + 1), z.subspan(k + 1))) / upper[k][k];
  }

  Vector times(Vector z) const {
    (*this)(z);
    return z;
  }

  Vector transposed_times(Vector x) const {
    for (size_t k = 0; k < x.size(); ++k) {
      x[k] /= upper[k][k];
      add_multiple(-x[k], upper[k].subspan(k + 1), std::span(x).subspan(k + 1));
    }
    return x;
  }
};

// Rounding, or a point just off a curved ridge, gives a flat direction some small curvature of either sign.
// No threshold tells that from the true curvature of a badly scaled model, but only a true one is the same
// nearby. So the power method looks for the direction in which the Hessian at `near` differs most.
void refuse_unsteady_curvature(const RowMatrix& hessian, const InverseRoot& root, Vector near,
                               HessianEvaluator& hessians, const Namer& name) {
  RandomStream random(0, kForApproximations, 0, 0);
  Vector z(near.size());
  for (double& element : z) element = random.normal();
  // The optimizer may have come as close to a ridge as rounding allows, and then Newton's step goes nowhere.
  add_multiple(kProbeLength, root.times(z), near);
  double most = 0;
  Vector direction;
  for (int round = 0; round < kPowerIterations; ++round) {
    const double length = norm(z);
    if (length == 0) break;
    for (double& element : z) element /= length;
    direction = root.times(z);
    const Vector product = hessians.times(near, direction);
    refuse_unless_finite(product, name);
    add_multiple(1, root.transposed_times(product), z);
    most = std::max(most, norm(z));
  }
  if (most <= kMostCurvatureChange) return;
  for (size_t k = 0; k < direction.size(); ++k) direction[k] *= direction[k] * -hessian[k][k];
  refuse_flatness(direction, name);
}

LaplaceApproximation approximation_at(const Curvature& curvature, HessianEvaluator& hessians,
                                      const Namer& name) {
  const auto& [mode, hessian] = curvature;
  RowMatrix precision = hessian;
  for (double& element : precision.values) element = -element;
  std::optional<RowMatrix> upper = cholesky_factor(precision);
  if (!upper) refuse_indefinite(std::move(precision), name);
  InverseRoot root{std::move(*upper)};

  const Vector whitened_gradient = root.transposed_times(mode.gradient);
  const Vector step = root.times(whitened_gradient);
  LaplaceApproximation found;
  Vector near = mode.point;
  if (norm(whitened_gradient) <= kOffMode) {
    add_multiple(1, step, near);
  } else {
    found.miss = norm(whitened_gradient);
    for (int k = 0; k < std::ssize(step); ++k) {
      if (step[k] * mode.gradient[k] > step[found.farthest] * mode.gradient[found.farthest])
        found.farthest = k;
    }
  }
  refuse_unsteady_curvature(hessian, root, std::move(near), hessians, name);
  found.gaussian = {mode.point, -log_diagonal_product(root.upper), std::move(root)};
  return found;
}

}  // namespace

Curvature curvature_at(Evaluator& evaluator, HessianEvaluator& hessians, std::span<const double> mode) {
  Position position = evaluator.at(mode);
  if (!is_finite({position.log_density, position.gradient})) {
    const std::string reason = evaluator.density().explain_non_finite(mode);
    throw InputError("the log density or its gradient is not finite at the mode" +
                     (reason.empty() ? "" : "\n" + reason));
  }
  return {std::move(position), hessians.at(mode)};
}

// L-BFGS may stop a little beside a narrow, curved ridge, where the curvature is not yet that of the mode. So
// Newton's method has its turn before a refusal.
LaplaceApproximation laplace_approximation(const Curvature& curvature, Evaluator& evaluator,
                                           HessianEvaluator& hessians, const Namer& name) try {
  return approximation_at(curvature, hessians, name);
} catch (const FlatDirection&) {
  const Iterate top = optimize(evaluator, &hessians, {OptimizerSettings::Algorithm::Newton, kMostNewtonSteps},
                               curvature.mode, [](const Iterate&) { return true; });
  if (!has_converged(top.ending)) throw;
  return approximation_at({top.position, hessians.at(top.position.point)}, hessians, name);
}

}  // namespace stanpede::inference
