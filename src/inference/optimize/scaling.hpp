// The scales of a density's coordinates, which may differ by many orders of magnitude.
#pragma once

#include "inference/evaluator.hpp"

namespace stanpede::inference {

struct MeasuredVariances {
  Vector values;
  int evaluations = 0;
};

// Roughly the inverse of the curvature along each coordinate, from some tens of gradients near the position.
MeasuredVariances measure_variances(Evaluator& evaluator, const Position& position);

// Scales a symmetric matrix to a diagonal of 1, -1 or 0, and gives the factor of each row and column.
Vector scale_to_unit_diagonal(RowMatrix& matrix);

}  // namespace stanpede::inference
