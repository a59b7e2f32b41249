// What the eigenvalue, singular value and Schur routines share. They use Eigen's solvers, because Stan does:
// the signs and the order of the results, which mathematics leaves open, then come out the same. None has a
// pull-back, since the library gives them custom derivatives.
#pragma once

#include <Eigen/Core>
#include <limits>

#include "runtime/routines/catalog.hpp"

namespace stanpede::runtime::routines {

using View = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

// A vector is seen as a column.
inline View view(const Operand& array) {
  return {static_cast<double*>(array.elements), array.dims[0], array.dims.size() > 1 ? array.dims[1] : 1};
}

// A complex array travels as two real ones.
template <typename Complex>
void store_parts(const Complex& value, const Operand& real, const Operand& imaginary) {
  view(real) = value.real();
  view(imaginary) = value.imag();
}

// Fills the results with NaN, which is what a failed solver leaves. Says whether the solver may be run.
inline bool prepare(Operands operands, Operands results) {
  for (const Operand& result : results) view(result).setConstant(std::numeric_limits<double>::quiet_NaN());
  for (const Operand& operand : operands) {
    if (view(operand).size() == 0 || !view(operand).allFinite()) return false;
  }
  return true;
}

// For an m x n operand, with k the lesser: 'U' is an m x k result, 'V' an n x k one, and 's' has k elements.
template <char... kinds>
Shapes spectral_shapes(Builder& builder, const Values& operands) {
  Value* m = builder.dim(operands[0], 0);
  Value* n = builder.dim(operands[0], 1);
  Value* k = builder.apply(Op::Min, {m, n});
  return {Routine::Result{Scalar::F64, kinds == 's' ? Values{k} : Values{kinds == 'U' ? m : n, k}}...};
}

}  // namespace stanpede::runtime::routines
