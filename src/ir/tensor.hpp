// Arrays in host memory: the data that a program is compiled with, and what a run gives back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace stanpede::ir {

// F32 appears only after differentiation and scheduling: see passes/precision/demote.hpp.
enum class Scalar : uint8_t { F64, I32, Bool, F32 };

// Whether it is a floating-point type, of any width. Only reals have derivatives.
constexpr bool is_real(Scalar scalar) { return scalar == Scalar::F64 || scalar == Scalar::F32; }

// Of one element in memory.
constexpr size_t element_bytes(Scalar scalar) { return scalar == Scalar::F64 ? 8 : 4; }

// Row-major; no dims means one element. Only one of the vectors is used: `reals` for F64, `floats` for
// F32, and `ints` for I32 and Bool.
struct Tensor {
  Scalar scalar = Scalar::F64;
  std::vector<int> dims;
  std::vector<double> reals;
  std::vector<int32_t> ints;
  std::vector<float> floats;

  size_t size() const {
    if (scalar == Scalar::F32) return floats.size();
    return is_real(scalar) ? reals.size() : ints.size();
  }
  double at(size_t offset) const {
    if (scalar == Scalar::F32) return floats[offset];
    return is_real(scalar) ? reals[offset] : ints[offset];
  }
  const void* bytes() const {
    if (scalar == Scalar::F32) return floats.data();
    return is_real(scalar) ? static_cast<const void*>(reals.data()) : ints.data();
  }
};

using TensorPtr = std::shared_ptr<const Tensor>;

}  // namespace stanpede::ir
