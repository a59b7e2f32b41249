// Laplace's method: the normal distribution with a density's curvature at its mode.
#pragma once

#include "inference/gaussian.hpp"

namespace stanpede::inference {

struct Curvature {
  Position mode;
  RowMatrix hessian;
};

// Throws InputError if the density is not finite at the mode.
Curvature curvature_at(Evaluator& evaluator, std::span<const double> mode);

// Throws InputError unless the density curves down in every direction. `name` gives a coordinate's parameter.
Gaussian laplace_approximation(const Curvature& curvature, const std::function<std::string(int)>& name);

}  // namespace stanpede::inference
