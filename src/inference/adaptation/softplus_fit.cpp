#include "inference/adaptation/softplus_fit.hpp"

#include <algorithm>
#include <cmath>

#include "inference/adaptation/fisher_moments.hpp"

namespace stanpede::inference {
namespace {

// Over a narrow range any softplus is a straight line.
constexpr double kLeastDeviation = 0.25;
constexpr double kLeastSkewness = 0.4;

// A chain that is left with such an imbalance is still drifting, and its draws show no marginal.
constexpr double kMostSquare = 1000;

// The knees that are tried lie so far apart, from the cliff's edge inwards.
constexpr double kKneeSpacing = 0.7;
constexpr int kMostKnees = 10;

}  // namespace

double squared_imbalance(const Conditional& conditional, std::span<const Position> draws) {
  FisherMoments moments(1);
  Position own(1);
  for (const Position& draw : draws) {
    double& value = own.point[0] = draw.point[conditional.coordinate];
    double& slope = own.gradient[0] = draw.gradient[conditional.coordinate];
    conditional.undo_softplus(value, slope);
    const Conditional::Local local = conditional.at(draw.point);
    value = (value - local.mean) / local.scale;
    slope *= local.scale;
    moments.add(own);
  }
  return moments.squared_imbalance(0);
}

std::optional<Softplus> fit_softplus(const Standardised& column, std::span<const Position> draws,
                                     double least_gain) {
  if (column.deviation < kLeastDeviation) return std::nullopt;
  double skewness = 0;
  for (const double value : column.values) skewness += value * value * value;
  skewness /= static_cast<double>(draws.size());
  if (std::abs(skewness) < kLeastSkewness) return std::nullopt;
  const double least =
      std::min(squared_imbalance({.coordinate = column.coordinate}, draws) / least_gain, kMostSquare);
  if (least <= 1) return std::nullopt;

  const auto [lowest, highest] = std::ranges::minmax(column.values);
  Softplus trial{.knee = column.mean + (column.deviation * (skewness < 0 ? highest : lowest)),
                 .direction = skewness < 0 ? 1.0 : -1.0};
  std::optional<Softplus> best;
  double last = HUGE_VAL;
  for (int k = 0; k < kMostKnees; ++k) {
    trial.knee -= trial.direction * kKneeSpacing;
    const double square = squared_imbalance({.coordinate = column.coordinate, .softplus = trial}, draws);
    if (!(square < last)) break;
    last = square;
    if (square < least) best = trial;
  }
  return best;
}

}  // namespace stanpede::inference
