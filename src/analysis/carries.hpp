// The values that a loop hands from one iteration to the next.
#pragma once

#include <vector>

#include "ir/ir.hpp"

namespace stanpede::analysis {

struct Carry {
  ir::Value* start;
  ir::Value* arg;
  ir::Value* yield;
  ir::Value* result;
};

// None unless the statement is a Loop or a While.
std::vector<Carry> carries_of(const ir::Stmt& loop);

}  // namespace stanpede::analysis
