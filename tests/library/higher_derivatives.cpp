#include "library/higher_derivatives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stanpede::library_tables {
namespace {

using Vector = std::vector<double>;

double scale_of(double parameter) { return std::isnormal(parameter) ? std::abs(parameter) : 1; }

// Which parameters' derivatives of this order are compared: all but those that the row leaves open, at this
// order or a lower one.
std::vector<bool> compared(const Row& row, int order) {
  std::vector<bool> kept(figures_of(row, 1).size(), true);
  for (int lower = 1; lower <= order; ++lower) {
    const std::vector<std::string> figures = figures_of(row, lower);
    if (is_left_open(row, lower)) kept.assign(kept.size(), false);
    for (size_t k = 0; k < figures.size(); ++k) {
      if (figures[k] == "?" || !std::isfinite(std::strtod(figures[k].c_str(), nullptr))) kept.at(k) = false;
    }
  }
  return kept;
}

// The gradient by the row's parameters, and its derivatives along the row's direction.
class Derivatives {
 public:
  Derivatives(const testing::Subject& subject, Vector weights, const Row& row)
      : subject_(subject),
        weights_(std::move(weights)),
        point_(call_of(row).point),
        direction_(direction_of(row)) {}

  // At `distance` along the direction. NaN if that point is rejected.
  Vector at(double distance, int order) const { return part(all_at(distance, order), 0); }

  // One part for order 1, two for order 2 and four for order 3. The first is the highest derivative, and the
  // last the gradient.
  Vector all_at(double distance, int order) const {
    Vector input = weights_;
    for (size_t k = 0; k < point_.size(); ++k) input.push_back(point_[k] + distance * direction_[k]);
    if (order == 1) return subject_.evaluate(input).gradient;
    const size_t dimension = input.size();
    for (int k = 1; k < order; ++k) {
      input.resize(input.size() + weights_.size());
      input.insert(input.end(), direction_.begin(), direction_.end());
    }
    if (order == 3) input.resize(4 * dimension);
    return subject_.evaluate_along(input).gradient;
  }

  Vector part(const Vector& all, size_t place) const {
    Vector some(point_.size(), NAN);
    if (!all.empty())
      std::copy_n(&all[place * (weights_.size() + some.size()) + weights_.size()], some.size(), some.begin());
    return some;
  }

 private:
  const testing::Subject& subject_;
  Vector weights_, point_, direction_;
};

// Of the second order in the step. `side` is 0 for a central difference.
Vector difference(const Derivatives& derivatives, int order, const Vector& here, double step, int side) {
  const Vector near = derivatives.at(side == 0 ? step : side * step, order);
  const Vector far = derivatives.at(side == 0 ? -step : 2 * side * step, order);
  Vector slopes;
  for (size_t k = 0; k < here.size(); ++k) {
    const double rise = side == 0 ? near[k] - far[k] : side * (4 * (near[k] - here[k]) - (far[k] - here[k]));
    slopes.push_back(rise / (2 * step));
  }
  return slopes;
}

}  // namespace

bool is_left_open(const Row& row, int order) {
  return figures_of(row, order) == std::vector<std::string>{"?"};
}

std::vector<double> direction_of(const Row& row) {
  const Vector point = call_of(row).point;
  const std::vector<bool> kept = compared(row, 1);
  const bool is_custom = !figures_of(row, 2).empty();
  Vector direction;
  for (size_t k = 0; k < point.size(); ++k) {
    const auto place = static_cast<double>(k + 1);
    // Irregular, so that it parts ties and meets no symmetry.
    const double share = (k % 3 == 1 ? -1 : 1) * (0.75 + 0.25 * std::sin(place * place));
    direction.push_back(!kept.at(k) || !std::isfinite(point[k]) ? 0
                        : is_custom                             ? 1 / place
                                                                : share * scale_of(point[k]));
  }
  return direction;
}

// Each derivative is weighed by the size of its parameter, which gives them all the same unit.
bool agree_along(const Row& row, int order, const Vector& first, const Vector& second, const Vector& lower) {
  const Vector point = call_of(row).point;
  const std::vector<bool> kept = compared(row, order);
  double largest = 0;
  for (size_t k = 0; k < point.size(); ++k) {
    if (kept[k]) largest = std::max(largest, scale_of(point[k]) * (std::abs(first[k]) + std::abs(lower[k])));
  }
  const double tolerance = std::max(1e-6, 10 * row.tolerance);
  for (size_t k = 0; k < point.size(); ++k) {
    const double least = 1e-3 * (largest > 0 ? largest : 1) / scale_of(point[k]);
    if (kept[k] && !(std::abs(first[k] - second[k]) <= tolerance * std::max(std::abs(first[k]), least)))
      return false;
  }
  return std::isfinite(largest);
}

std::string fault_in_derivative(const testing::Subject& subject, const Vector& weights, const Row& row,
                                int order) {
  if (std::ranges::count(compared(row, order), true) == 0) return "";
  const Derivatives derivatives(subject, weights, row);
  const Vector all = derivatives.all_at(0, order);
  const Vector gradient = derivatives.part(all, order == 2 ? 1 : 3);
  if (!matches(row, 1, gradient)) return fmt::format("at order {}, the gradient{}", order, shown(gradient));

  const Vector found = derivatives.part(all, 0);
  const std::string fault = fmt::format("at order {},{}", order, shown(found));
  if (!figures_of(row, order).empty()) return matches(row, order, found) ? "" : fault;

  // No one step suits every row, and at a kink or the edge of a domain only one side does.
  const Vector lower = derivatives.at(0, order - 1);
  Vector sizes = lower;
  for (size_t k = 0; k < sizes.size(); ++k) sizes[k] = std::max(std::abs(lower[k]), std::abs(gradient[k]));
  for (const int side : {0, 1, -1}) {
    for (const double step : {1e-5, 1e-4, 1e-6, 1e-3, 1e-7, 1e-2, 1e-8, 1e-9, 1e-10, 1e-11}) {
      if (agree_along(row, order, found, difference(derivatives, order - 1, lower, step, side), sizes))
        return "";
    }
  }
  return fault + "\n  where differences give" + shown(difference(derivatives, order - 1, lower, 1e-5, 0));
}

}  // namespace stanpede::library_tables
