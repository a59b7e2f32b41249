// Derivatives by central differences, with all the points in one batch.
#pragma once

#include "inference/evaluator.hpp"

namespace stanpede::inference {

// From differences of the log density.
Vector difference_gradient(Evaluator& evaluator, std::span<const double> point, double step);

// From differences of the gradient. It is symmetric, and has NaN where a nearby gradient is not finite.
RowMatrix difference_hessian(Evaluator& evaluator, std::span<const double> point);

}  // namespace stanpede::inference
