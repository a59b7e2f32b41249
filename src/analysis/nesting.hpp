// What lies within a statement, and what it takes from outside.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::analysis {

// Whether the statement holds the block, or defines the value, at any depth within it.
bool encloses(const ir::Stmt& stmt, const ir::Block* block);
inline bool defined_in(const ir::Stmt& stmt, const ir::Value* value) { return encloses(stmt, value->block); }

// The innermost map, loop or while around a block; null if there is none.
const ir::Stmt* enclosing_loop(const ir::Block* block);
bool is_in_while(const ir::Block& block);

// The loops around a statement, from the loop `outer`, which holds it, inwards.
std::vector<const ir::Stmt*> loops_between(const ir::Stmt& outer, const ir::Stmt& stmt);

// The statement of `block` that is, or holds, `stmt`; null if there is none.
ir::Stmt* ancestor_in(const ir::Block& block, ir::Stmt* stmt);

// What a statement and its blocks use from outside: each once, in order of first use, without constants.
ir::Values free_values(const ir::Stmt& stmt);
// The same for its blocks alone.
ir::Values captured_values(const ir::Stmt& stmt);

// Visits the statement and all within it.
template <typename Visit>
void visit_all(const ir::Stmt& stmt, const Visit& visit) {
  visit(stmt);
  for (const ir::Block* block : stmt.blocks) ir::walk(*block, visit);
}

}  // namespace stanpede::analysis
