// OpenBLAS, and our row-major matrices as it wants them described.
#pragma once

#include <cblas.h>
#include <f77blas.h>

#include <algorithm>

#include "ir/runtime.hpp"

namespace stanpede::runtime::routines {

using namespace ir;

// A matrix, or a block of one.
struct Dense {
  double* elements;
  int rows;
  int columns;
  int stride;

  double& operator()(int i, int j) const { return elements[static_cast<size_t>(i) * stride + j]; }
  size_t size() const { return static_cast<size_t>(rows) * columns; }
  Dense block(int top, int left, int height, int width) const {
    return {&(*this)(top, left), height, width, stride};
  }
};

Dense dense(const Operand& matrix);
// Fills `result` with a copy of `source`, for the calls that work in place.
Dense copy_to(const Operand& result, const Operand& source);
void mirror_lower_triangle(Dense square);

}  // namespace stanpede::runtime::routines
