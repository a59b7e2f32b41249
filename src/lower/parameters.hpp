// The parameters block: where each parameter lies in Stan's unconstrained vector, and its transform.
#pragma once

#include <vector>

#include "lower/variables.hpp"

namespace stanpede::lower {

struct Transform;

// Whether the log Jacobian of a transform is added to the target.
enum class Jacobian : uint8_t { Added, Omitted };

class Parameter {
 public:
  Parameter(const syntax::Declaration& declaration, const Constants& constants);

  // How many unconstrained numbers it has.
  int64_t size() const { return size_; }
  // Appends their names, as CmdStan lists them.
  void name_coordinates(std::vector<std::string>& names) const;
  // "b[2,1]" for one of them, with only the array's indexes if a transform mixes the rest.
  std::string element_at(int64_t offset) const;
  // The IR parameter that holds them.
  ir::Values input_dims(Emitter& emitter) const;
  ir::Value* add_input(Emitter& emitter) const;
  // Defines the variable.
  void constrain(Expander& expander, ir::Value* input, Jacobian jacobian) const;
  // Defines the variable, from `values` for each part where that gives leaves. Gives the input with those
  // values put in.
  ir::Value* unconstrain(Expander& expander, ir::Value* input,
                         const std::function<ir::Values(const Part&)>& values) const;

 private:
  // A part's unconstrained numbers: an array of scalars, vectors or matrices.
  struct Field {
    Part part;
    const Transform* transform;  // null for the types that take bounds
    std::vector<int> dims;
    // If the input is flat: where the field starts, and how far apart the elements along each dim are.
    int64_t offset = 0;
    std::vector<int64_t> strides;
  };

  int64_t lay_out(const syntax::SizedType& type, size_t outer_rank, int64_t offset, size_t& next);
  ir::Values position(Emitter& emitter, const Field& field, int leaf, ir::Values indexes) const;
  Value free_value(Emitter& emitter, const Field& field, ir::Value* input) const;
  void define(Expander& expander, const std::vector<Value>& parts) const;

  const syntax::Declaration& declaration_;
  const Constants& constants_;
  std::vector<Field> fields_;
  bool is_flat_;  // tuples and complex numbers are interleaved, so their input has just one dim
  int64_t size_;
};

}  // namespace stanpede::lower
