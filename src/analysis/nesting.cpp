#include "analysis/nesting.hpp"

#include <algorithm>
#include <unordered_set>

namespace stanpede::analysis {

using namespace ir;

namespace {

Values outer_values(const Stmt& stmt, bool with_operands) {
  Values found;
  std::unordered_set<const Value*> seen;
  const auto note = [&](const Values& values) {
    for (Value* value : values) {
      if (!value->is_constant() && value->block->depth <= stmt.parent->depth && seen.insert(value).second) {
        found.push_back(value);
      }
    }
  };
  visit_all(stmt, [&](const Stmt& inner) {
    if (with_operands || &inner != &stmt) note(inner.operands);
    for (const Block* block : inner.blocks) note(block->yields);
  });
  return found;
}

}  // namespace

bool encloses(const Stmt& stmt, const Block* block) {
  for (; block != nullptr && block->owner != nullptr; block = block->owner->parent) {
    if (block->owner == &stmt) return true;
    if (block->depth <= stmt.parent->depth) break;
  }
  return false;
}

const Stmt* enclosing_loop(const Block* block) {
  for (; block != nullptr && block->owner != nullptr; block = block->owner->parent) {
    if (block->owner->is_loop()) return block->owner;
  }
  return nullptr;
}

bool is_in_while(const ir::Block& block) {
  const ir::Stmt* loop = enclosing_loop(&block);
  return loop != nullptr && (loop->op == ir::Op::While || is_in_while(*loop->parent));
}

std::vector<const Stmt*> loops_between(const Stmt& outer, const Stmt& stmt) {
  std::vector<const Stmt*> loops = {enclosing_loop(stmt.parent)};
  while (loops.back() != &outer) loops.push_back(enclosing_loop(loops.back()->parent));
  std::ranges::reverse(loops);
  return loops;
}

Stmt* ancestor_in(const Block& block, Stmt* stmt) {
  while (stmt != nullptr && stmt->parent != &block) stmt = stmt->parent->owner;
  return stmt;
}

Values free_values(const Stmt& stmt) { return outer_values(stmt, true); }

Values captured_values(const Stmt& stmt) { return outer_values(stmt, false); }

}  // namespace stanpede::analysis
