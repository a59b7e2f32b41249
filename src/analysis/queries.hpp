// Small questions about the IR that several passes ask.
#pragma once

#include <vector>

#include "analysis/cost.hpp"
#include "ir/ir.hpp"

namespace stanpede::analysis {

// Whether the statement holds the block, or defines the value, at any depth within it.
bool encloses(const ir::Stmt& stmt, const ir::Block* block);
inline bool defined_in(const ir::Stmt& stmt, const ir::Value* value) { return encloses(stmt, value->block); }

// The innermost map, loop or while around a block; null if there is none.
const ir::Stmt* enclosing_loop(const ir::Block* block);

// The statement of `block` that is, or holds, `stmt`; null if there is none.
ir::Stmt* ancestor_in(const ir::Block& block, ir::Stmt* stmt);

// What a statement and its blocks use from outside: each once, in order of first use, without constants.
ir::Values free_values(const ir::Stmt& stmt);
// The same for its blocks alone.
ir::Values captured_values(const ir::Stmt& stmt);

// The carries of a Loop or While.
struct Carry {
  ir::Value* start;
  ir::Value* arg;
  ir::Value* yield;
  ir::Value* result;
};
std::vector<Carry> carries_of(const ir::Stmt& loop);

// What a statement and its blocks do besides giving results.
struct Effects {
  bool checks = false;  // of any kind
  bool guards = false;
  bool ordered = false;  // prints, random numbers, calls and outer tapes, whose order matters
  bool adds = false;     // to an outer acc
};
Effects effects_of(const ir::Stmt& stmt);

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

bool has_constant_shape(const ir::Value* value);
// Whether it is an element of the data.
bool reads_data(const ir::Value* value);

}  // namespace stanpede::analysis
