#include "model/tied_eigenvalues.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ir/runtime.hpp"

namespace stanpede::model {
namespace {

using Numbers = std::vector<double>;

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

double largest_magnitude(std::span<const double> numbers) {
  double largest = 0;
  for (const double x : numbers) largest = std::max(largest, std::abs(x));
  return largest;
}

// The program gives a derivative along the direction, and that has the gradient as its own by the direction.
Numbers gradient_at(const SplittingRun& run, Numbers point) {
  const auto n = std::ssize(point);
  point.resize(2 * n);
  const Numbers results = run(point);
  return results.empty() ? Numbers(n, kUnknown) : Numbers(results.end() - n, results.end());
}

// Central differences of the gradient with two steps. If they agree to four digits, Richardson's
// extrapolation has about twice as many.
Numbers hessian_times(const SplittingRun& run, std::span<const double> point,
                      std::span<const double> direction, const Numbers& gradient) {
  const double length = largest_magnitude(direction);
  Numbers product(point.size());
  if (length == 0) return product;
  const auto moved = [&](double step) {
    Numbers there(point.begin(), point.end());
    for (size_t k = 0; k < there.size(); ++k) there[k] += step * direction[k];
    return gradient_at(run, std::move(there));
  };
  const auto difference = [&](double step) {
    Numbers ahead = moved(step);
    std::ranges::transform(ahead, moved(-step), ahead.begin(),
                           [&](double a, double b) { return (a - b) / (2 * step); });
    return ahead;
  };
  for (const double distance : {2e-3, 1e-4, 5e-6}) {
    const Numbers fine = difference(distance / length), coarse = difference(2 * distance / length);
    const double floor = 1e-3 * std::max(largest_magnitude(fine), length * largest_magnitude(gradient));
    bool agree = true;
    for (size_t k = 0; k < product.size(); ++k) {
      agree = agree && std::abs(fine[k] - coarse[k]) <= 1e-4 * std::max(std::abs(fine[k]), floor);
      product[k] = (4 * fine[k] - coarse[k]) / 3;
    }
    if (agree) return product;
  }
  std::ranges::fill(product, kUnknown);
  return product;
}

}  // namespace

bool has_eigenvectors(const ir::Program& density) {
  bool found = false;
  for (const auto& function : density.functions) {
    ir::walk(*function->body, [&](const ir::Stmt& stmt) {
      found = found || (stmt.op == ir::Op::Routine && stmt.routine->kind == ir::RoutineKind::Spectral);
    });
  }
  return found;
}

Numbers mended_at_ties(const SplittingRun& run, bool is_directional, std::span<const double> input,
                       std::span<const double> found) {
  if (std::ranges::count_if(found, [](double x) { return std::isnan(x); }) == 0) return {};
  if (!is_directional && !std::isfinite(found[0])) return {};
  const std::span point = input.first(is_directional ? input.size() / 2 : input.size());
  const Numbers gradient = gradient_at(run, {point.begin(), point.end()});
  Numbers results(found.begin(), found.end());
  std::ranges::copy(gradient, results.end() - std::ssize(gradient));
  if (!is_directional) return results;
  const std::span direction = input.last(point.size());
  results[0] = std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0);
  if (std::isfinite(results[0]))
    std::ranges::copy(hessian_times(run, point, direction, gradient), results.begin() + 1);
  return results;
}

}  // namespace stanpede::model
