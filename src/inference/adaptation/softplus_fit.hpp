// Chooses a coordinate's Softplus, from some draws and their slopes.
#pragma once

#include <optional>

#include "inference/adaptation/conditional_fit.hpp"
#include "inference/hmc/softplus.hpp"

namespace stanpede::inference {

// The one that leaves the least imbalance. Nothing unless it divides the square of that by `least_gain`.
std::optional<Softplus> fit_softplus(const Standardised& column, const Vector& slopes, double least_gain);

}  // namespace stanpede::inference
