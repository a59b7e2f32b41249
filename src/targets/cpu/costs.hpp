// The CPU's costs.
#pragma once

#include "analysis/cost.hpp"

namespace stanpede::targets::cpu {

inline int typical_trip_count(const ir::Stmt& stmt) {
  return static_cast<int>(analysis::trip_count(stmt, analysis::Estimate::Typical));
}

// Of an array. A dim that is not constant counts as the guess.
double typical_size(const ir::Value* array);

// In scalar instructions, without the statement's blocks.
double scalar_price(const ir::Stmt& stmt);
// Whether one instruction, or a function of vector_math.cpp, does the operation on all lanes.
bool has_vector_form(ir::Op op);

// The rest are for buffer form.
double nanoseconds(const ir::Stmt& stmt, const std::function<bool(const ir::Stmt&)>& is_on_lanes);
// How many statements are likely to run.
double likely_steps(const ir::Block& block);
// The most that can. A routine or a call counts as one.
double most_steps(const ir::Stmt& stmt);
// In statements, as if all loops within were unrolled too.
double unrolled_size(const ir::Stmt& stmt);

}  // namespace stanpede::targets::cpu
