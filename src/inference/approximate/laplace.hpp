// Laplace's method: the normal distribution with a density's curvature at its mode.
#pragma once

#include "inference/approximate/gaussian.hpp"
#include "inference/hessian.hpp"

namespace stanpede::inference {

struct Curvature {
  Position mode;
  RowMatrix hessian;
};

// Throws InputError if the density is not finite at the mode.
Curvature curvature_at(Evaluator& evaluator, HessianEvaluator& hessians, std::span<const double> mode);

struct LaplaceApproximation {
  Gaussian gaussian;
  // If the point is no optimizer's answer: how far Newton's step goes, in standard deviations. Otherwise 0.
  double miss = 0;
  int farthest = 0;  // the coordinate that counts most in that
};

// Where the curvature will not do, this climbs on from the given mode. Throws InputError unless the density
// then curves down in every direction. `name` gives a coordinate's parameter.
LaplaceApproximation laplace_approximation(const Curvature& curvature, Evaluator& evaluator,
                                           HessianEvaluator& hessians,
                                           const std::function<std::string(int)>& name);

}  // namespace stanpede::inference
