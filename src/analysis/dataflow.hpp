// Which values flow into which, through carries, accs and tapes too.
#pragma once

#include <functional>
#include <vector>

#include "ir/ir.hpp"

namespace stanpede::analysis {

class ValueSet {
 public:
  ValueSet() = default;
  explicit ValueSet(const ir::Function& function) : members_(function.value_count()) {}
  bool operator[](const ir::Value* value) const { return members_[value->id]; }
  // True if it is new.
  bool insert(const ir::Value* value) {
    const bool is_new = !members_[value->id];
    members_[value->id] = true;
    return is_new;
  }

 private:
  std::vector<bool> members_;
};

using FlowVisitor = std::function<void(const ir::Value* from, const ir::Value* to)>;

// The flows of data in one statement, without those nested in it. Counts and conditions are not data.
void for_each_flow(const ir::Stmt& stmt, const FlowVisitor& visit);
// Those of them that a derivative follows.
void for_each_derivative(const ir::Stmt& stmt, const FlowVisitor& visit);

// The reals that have a derivative by some parameter of the function.
ValueSet varied_values(const ir::Function& function);
// The same within one block, by the given values.
ValueSet varied_values(const ir::Function& function, const ir::Block& block, const ir::Values& sources);

// Whether the value may be a varied one. The function may be unfinished.
bool may_vary(const ir::Value* value);

// The values of any type within a block that are computed from the given ones.
ValueSet dependent_values(const ir::Function& function, const ir::Block& block, const ir::Values& sources);

// Slices, which follow conditions and counts as well as data: the values within a block that the given ones
// can affect, and those that can affect them.
ValueSet forward_slice(const ir::Function& function, const ir::Block& block, const ir::Values& sources);
ValueSet backward_slice(const ir::Function& function, const ir::Block& block, const ir::Values& sinks);

// The varied values by which some result has a derivative.
ValueSet active_values(const ir::Function& function);
// The same within one block, from the given values to its yields.
ValueSet active_values(const ir::Function& function, const ir::Block& block, const ir::Values& sources);

// Those that hold reals, of any rank.
ir::Values reals_among(const ir::Values& values);

}  // namespace stanpede::analysis
