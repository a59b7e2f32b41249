// Stan's types, without sizes or constraints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stanpede::syntax {

enum class Base : std::uint8_t {
  Void,
  Int,
  Real,
  Complex,
  Vector,
  RowVector,
  Matrix,
  ComplexVector,
  ComplexRowVector,
  ComplexMatrix,
  Tuple,
  String,    // an argument of print, reject, fatal_error or a library function
  Function,  // an argument of reduce_sum, ode_rk45 and the like
  Any,       // only in library code
};

struct Type {
  Base base = Base::Void;
  int array_rank = 0;
  std::vector<Type> members;  // of a tuple

  bool operator==(const Type& other) const;

  // Whether this is `wanted` itself, and not an array of it.
  bool is(Base wanted) const { return base == wanted && array_rank == 0; }
  bool is_array() const { return array_rank > 0; }
  bool is_scalar() const { return is(Base::Int) || is(Base::Real) || is(Base::Complex); }
};

// The number of indexes that a base takes: 1 for vectors and row vectors, 2 for matrices, else 0.
int rank_of(Base base);
// Int, Real or Complex for a numeric base; any other base itself.
Base scalar_of(Base base);
// The complex base of the same shape.
Base complex_of(Base base);

Type array_of(Type element, int rank = 1);
// An array's type with one dimension fewer.
Type element_of(Type array);

// Whether every scalar in the type is an int.
bool holds_only_ints(const Type& type);
// Whether some scalar in the type is an int.
bool holds_ints(const Type& type);

// How many steps along int -> real -> complex turn `from` into `to`, or kNoPromotion.
constexpr int kNoPromotion = -1;
int promotion_cost(const Type& from, const Type& to);

// The least type that both promote to, if there is one.
std::optional<Type> common_type(const Type& a, const Type& b);

// "array[,] real", "tuple(int, vector)"
std::string to_string(const Type& type);

}  // namespace stanpede::syntax
