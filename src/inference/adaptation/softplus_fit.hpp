// Chooses a coordinate's Softplus, from some draws and their slopes.
#pragma once

#include <optional>
#include <span>

#include "inference/adaptation/conditional_fit.hpp"
#include "inference/hmc/softplus.hpp"

namespace stanpede::inference {

// That which the conditional leaves to its coordinate. See FisherMoments.
double squared_imbalance(const Conditional& conditional, std::span<const Position> draws);

// The one that leaves the least imbalance. Nothing unless it divides the square of that by `least_gain`.
std::optional<Softplus> fit_softplus(const Standardised& column, std::span<const Position> draws,
                                     double least_gain);

}  // namespace stanpede::inference
