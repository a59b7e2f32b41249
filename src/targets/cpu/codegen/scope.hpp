// Where the code generator stands in a function, and the registers that hold its scalars.
#pragma once

#include <vector>

#include "ir/ir.hpp"
#include "targets/cpu/codegen/lanes.hpp"
#include "targets/cpu/codegen/llvm_writer.hpp"

namespace stanpede::targets::cpu {

Element element_of(ir::Scalar scalar);

class Scope {
 public:
  Scope(FunctionWriter& writer, const Lanes& lanes, int value_count, bool has_fma)
      : writer(writer), lanes(lanes), has_fma(has_fma), registers_(value_count) {}

  // A vector if the value varies; otherwise the scalar that its first lane holds.
  Reg first(const ir::Value* value) const;
  // A vector, unless the value is uniform.
  Reg all(const ir::Value* value);
  // In the form that `like` has.
  Reg all_as(const ir::Value* like, const ir::Value* value);
  void bind(const ir::Value* value, const Reg& reg);

  // A truth is an i32 in memory.
  static Element stored_element(ir::Scalar scalar);
  Reg to_memory(const Reg& value);
  Reg from_memory(const Reg& stored, ir::Scalar scalar);

  // Then the first lane does too.
  bool all_in_range_run() const { return mask.name == in_range.name; }

  FunctionWriter& writer;
  const Lanes& lanes;
  const bool has_fma;

  const ir::Stmt* map = nullptr;  // that is on lanes
  int width = 1;
  Reg in_range = truth(true);  // the lanes that have an iteration of `map`
  Reg mask = truth(true);      // the lanes that are running: never none
  double repeats = 1;          // how often the current block is likely to run

 private:
  std::vector<Reg> registers_;
};

}  // namespace stanpede::targets::cpu
