#include "inference/laplace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "inference/differences.hpp"
#include "inference/vector_loops.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

[[noreturn]] void refuse_curvature(const RowMatrix& hessian, const std::function<std::string(int)>& name) {
  const std::optional<Spectrum> spectrum = spectrum_of(hessian);
  if (!spectrum) {
    size_t k = 0;
    while (k + 1 < hessian.rows && std::isfinite(hessian[k][k])) ++k;
    throw InputError(
        fmt::format("the log density or its gradient is not finite beside the mode, along {}\n"
                    "Laplace's method needs a mode that lies inside the parameters' range.",
                    name(static_cast<int>(k))));
  }
  const std::span<const double> flattest = spectrum->vectors[hessian.rows - 1];
  const auto largest = std::ranges::max_element(flattest, {}, [](double x) { return std::abs(x); });
  throw InputError(
      fmt::format("the point is not a mode: the log density is flat or curves upward, mainly along {}\n"
                  "Check that the optimizer converged, with the same choice of Jacobian, and that the "
                  "data or a prior pins this parameter down.",
                  name(static_cast<int>(largest - flattest.begin()))));
}

}  // namespace

Curvature curvature_at(Evaluator& evaluator, std::span<const double> mode) {
  Position position = evaluator.at(mode);
  if (!is_finite({position.log_density, position.gradient})) {
    const std::string reason = evaluator.density().explain_non_finite(mode);
    throw InputError("the log density or its gradient is not finite at the mode" +
                     (reason.empty() ? "" : "\n" + reason));
  }
  return {std::move(position), difference_hessian(evaluator, mode)};
}

// With R'R for the negative Hessian, A is the inverse of R.
Gaussian laplace_approximation(const Curvature& curvature, const std::function<std::string(int)>& name) {
  RowMatrix precision = curvature.hessian;
  for (double& element : precision.values) element = -element;
  std::optional<RowMatrix> root = cholesky_factor(precision);
  if (!root) refuse_curvature(curvature.hessian, name);
  return {curvature.mode.point, -log_diagonal_product(*root),
          [upper = std::move(*root)](std::span<double> z) {
            for (size_t k = z.size(); k-- > 0;)
              z[k] = (z[k] - dot_product(upper[k].subspan(k + 1), z.subspan(k + 1))) / upper[k][k];
          }};
}

}  // namespace stanpede::inference
