// Typed tree to value-form IR, with the data in hand.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace stanpede::syntax {
struct Program;
struct SizedType;
}  // namespace stanpede::syntax

namespace stanpede::lower {

// One rectangular part of a variable that a file should hold. A tuple has a part for each member.
struct Request {
  std::string name;  // "x", or "x.2.1" for a tuple's member
  ir::Scalar scalar = ir::Scalar::F64;
  std::vector<int> dims;  // those of arrays around tuples come first; a complex number adds a last dim of 2
  std::string declared;   // for messages, such as "matrix[N, K]"
  Location where;
};

// Gives a tensor of exactly the requested type and dims, or throws InputError. For initial values it gives
// null if the variable is absent.
using Reader = std::function<ir::TensorPtr(const Request&)>;

struct DensityOptions {
  bool jacobian = true;
  bool drop_constants = true;
  bool checks_terms = false;    // rejects a point at the first term that is not finite
  bool names_elements = false;  // a failed check's message says which element it was, and which of the data
  // How often forward mode is applied. Each time the program takes as many parameters again, for a direction,
  // and gives its derivative along that.
  int directions = 0;
  bool splits_ties = false;  // with one direction; see model/tied_eigenvalues.hpp
};

// Whether values that break the declared constraints are rejected.
enum class Constraints : uint8_t { Checked, Unchecked };

struct OutputOptions {
  std::vector<bool> kept;  // for each variable that has columns; none keeps them all
  // Selects the random stream before each statement that has one of its own. See slice.hpp.
  bool selects_streams = false;
};

// The programs below take the unconstrained parameters, shaped so that packed they are Stan's unconstrained
// vector.
class Lowering {
 public:
  // Reads and validates the data, and runs the transformed data block. `program` must be type-checked.
  Lowering(std::shared_ptr<const syntax::Program> program, const Reader& data, ir::Evaluator evaluate);
  ~Lowering();

  int dimension() const;
  // Parameters, transformed parameters and generated quantities, by Stan CSV's names and in its order.
  const std::vector<std::string>& columns() const;
  // For the type of one of those variables, or of a member of it.
  std::vector<int> dims(const syntax::SizedType& type) const;
  std::vector<std::string> coordinate_names() const;
  std::string parameter_at(int coordinate) const;

  // Of each variable that has one, as in "x[5, 2] in the data". Empty if no data or transformed data has.
  std::string first_nan_in_data() const;

  // One result: the log density.
  ir::Program density(const DensityOptions& options) const;

  struct Outputs {
    ir::Program program;
    std::vector<int> order;  // column k is element order[k] of the packed results
  };
  Outputs outputs(const OutputOptions& options = {}) const;

  // Its packed results are an unconstrained vector: the given values where there are some, else the input's.
  ir::Program initial_point(const Reader& values) const;

  struct Inverse {
    ir::Program program;     // its packed results are the unconstrained vector
    std::vector<int> order;  // the parameters' column k is element order[k] of its packed inputs
  };
  Inverse inverse(Constraints constraints) const;
  // The parameters' columns.
  std::vector<double> read_parameters(const Reader& values) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stanpede::lower
