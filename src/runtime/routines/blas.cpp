#include "runtime/routines/blas.hpp"

namespace stanpede::runtime::routines {

Dense dense(const Operand& matrix) {
  // BLAS refuses a stride of 0, even for an empty matrix.
  return {static_cast<double*>(matrix.elements), matrix.dims[0], matrix.dims[1], std::max(matrix.dims[1], 1)};
}

Dense copy_to(const Operand& result, const Operand& source) {
  Dense copy = dense(result);
  std::copy_n(dense(source).elements, copy.size(), copy.elements);
  return copy;
}

void mirror_lower_triangle(Dense square) {
  for (int i = 0; i < square.rows; ++i) {
    for (int j = 0; j < i; ++j) square(j, i) = square(i, j);
  }
}

}  // namespace stanpede::runtime::routines
