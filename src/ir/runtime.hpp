// What a running program asks of the host. The interpreter and compiled CPU code share it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/ir.hpp"

namespace stanpede::ir {

struct Failure {
  SitePtr site;
  std::string message;  // without the position; a GPU leaves it empty
};

class Runtime {
 public:
  std::function<double()> uniform;
  std::function<void(int stream)> select_stream;
  std::function<void(std::string_view)> output;

  std::optional<Failure> failure;
  std::vector<TensorPtr> exported;

  // Integers are shown as the doubles that equal them.
  void print(const Site& site, std::span<const double> shown);
  void fail(SitePtr site, std::span<const double> shown);
  // Forgets the last run's failure and results.
  void reset();

 private:
  std::string message_;
};

// An array, or with no dims a scalar, as a routine sees it.
struct Operand {
  void* elements = nullptr;  // row-major
  std::span<const int> dims;
  Scalar scalar = Scalar::F64;  // only a product takes F32
};

class Builder;

// What a routine computes, where the compiler has a use for that: to price it, or to give it a form on a GPU.
enum class RoutineKind : uint8_t {
  Other,
  Product,
  Gram,
  Cholesky,
  CholeskyAdjoint,
  CholeskyInverse,
  SolveLower,
  SolveLowerTransposed,
  Fourier,
  Spectral,  // an eigendecomposition or a singular value decomposition
};

// Work that the host's libraries do, such as a Cholesky factor. A routine is pure, and cannot fail: it marks
// a failure in its results, for a Check to find.
struct Routine {
  struct Result {
    Scalar scalar;
    Values dims;  // at least one
  };
  const char* name;  // for dumps and messages, and for `routine__` in the library
  RoutineKind kind = RoutineKind::Other;
  std::vector<Result> (*results)(Builder& builder, const Values& operands);
  void (*run)(std::span<const Operand> operands, std::span<const Operand> results);
  // Builds the operands' cotangents from the results'; null stands for zero on both sides, and is enough for
  // an operand that is not `wanted`. Routines on integers have none.
  Values (*pull_back)(Builder& builder, const Values& operands, const Values& results,
                      const Values& cotangents, const std::vector<bool>& wanted) = nullptr;
  // Builds the results' tangents from the operands', of which some may be null, for zero, but not all.
  Values (*push_forward)(Builder& builder, const Values& operands, const Values& results,
                         const Values& tangents) = nullptr;
};

}  // namespace stanpede::ir
