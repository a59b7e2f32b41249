// Exact second derivatives of a density, from its products with directions.
#pragma once

#include "inference/evaluator.hpp"

namespace stanpede::inference {

// Throws OutOfMemory unless so many dense Hessians fit.
void check_room_for_hessians(int dimension, double count);

class HessianEvaluator {
 public:
  using Fill = std::function<void(int index, std::span<double> point, std::span<double> direction)>;
  using Take = std::function<void(int index, std::span<const double> product)>;

  // In `directional` a point is followed by a direction, and the gradient begins with the Hessian times that.
  HessianEvaluator(const Density& directional, int threads) : evaluator_(directional, threads) {}

  // Calls for different indexes may overlap, and come in any order. The product is NaN at a rejected point.
  void multiply(int count, const Fill& fill, const Take& take);
  Vector times(std::span<const double> point, std::span<const double> direction);

  // Fills in the symmetric matrix, row after row.
  void evaluate(std::span<const double> point, std::span<double> hessian);
  RowMatrix at(std::span<const double> point);

 private:
  Evaluator evaluator_;
};

}  // namespace stanpede::inference
