// Where each value is used.
#pragma once

#include <span>
#include <vector>

#include "ir/ir.hpp"

namespace stanpede::analysis {

// An operand of `stmt` or, if that is null, a yield of `block`.
struct Use {
  ir::Stmt* stmt;
  const ir::Block* block;
  int position;
};

class Uses {
 public:
  Uses() = default;
  explicit Uses(const ir::Function& function);
  std::span<const Use> operator[](const ir::Value* value) const {
    return {uses_.data() + starts_[value->id], uses_.data() + starts_[value->id + 1]};
  }

 private:
  std::vector<Use> uses_;    // those of each value together, in the program's order
  std::vector<int> starts_;  // by the value's id
};

// Whether the use hands the array's memory on, so that it may be overwritten in place.
bool consumes(const Use& use);

}  // namespace stanpede::analysis
