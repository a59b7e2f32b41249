// Arrays in host memory: the data that a program is compiled with, and what a run gives back.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace stanpede::ir {

enum class Scalar : uint8_t { F64, I32, Bool };

// Whether it is a floating-point type, of any width. Only reals have derivatives.
constexpr bool is_real(Scalar scalar) { return scalar == Scalar::F64; }

// Row-major; no dims means one element. Only one of the vectors is used: `ints` for I32 and Bool.
struct Tensor {
  Scalar scalar = Scalar::F64;
  std::vector<int> dims;
  std::vector<double> reals;
  std::vector<int32_t> ints;

  size_t size() const { return is_real(scalar) ? reals.size() : ints.size(); }
  double at(size_t offset) const { return is_real(scalar) ? reals[offset] : ints[offset]; }
  const void* bytes() const { return is_real(scalar) ? static_cast<const void*>(reals.data()) : ints.data(); }
};

using TensorPtr = std::shared_ptr<const Tensor>;

}  // namespace stanpede::ir
