// Works out, from the data, which element each execution of an AddTo reaches.
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// The executions are numbered level by level, through the map and the loops between it and the AddTo.
// Branches are taken to run both sides.
struct Executions {
  struct Level {
    const ir::Stmt* loop;
    int outer_count;  // of executions at the level before
    // Iteration j of outer execution e is number j * outer_count + e. If counts differ, it is starts[e] + j.
    std::vector<int> starts;
  };
  std::vector<Level> levels;
  std::vector<int> iterations;  // the map's, for each execution
  std::vector<int> elements;    // row-major; -1 where the index is out of range
};

// The size of an accumulator, if it is a constant.
std::optional<int64_t> constant_size(const ir::Value* acc);

// Whether the indexes and the counts of loops depend on nothing but data and those loops.
bool is_traceable(const ir::Stmt& map, const ir::Stmt& add);

Executions trace(const ir::Stmt& map, const ir::Stmt& add);

}  // namespace stanpede::passes
