// The gradient by central differences of the log density, with all the points in one batch.
#pragma once

#include "inference/evaluator.hpp"

namespace stanpede::inference {

Vector difference_gradient(Evaluator& evaluator, std::span<const double> point, double step);

}  // namespace stanpede::inference
