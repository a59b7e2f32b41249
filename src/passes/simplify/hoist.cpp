#include "passes/simplify/hoist.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/effects.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

using Stmts = std::unordered_set<const Stmt*>;

Stmts invariant_statements(const Stmt& loop) {
  const Block& body = loop.body();
  Stmts invariant;
  std::vector<Values> inputs;
  bool guarded = false;
  for (const Stmt* stmt : body.stmts) {
    const Effects effects = effects_of(*stmt);
    inputs.push_back(free_values(*stmt));
    const auto varies = [&](const Value* value) {
      const bool is_written = value->type.kind == Kind::Acc || value->type.kind == Kind::Tape;
      return value->block == &body ? !invariant.contains(value->def) : is_written;
    };
    if (!guarded && !effects.ordered && stmt->op != Op::NewTape &&
        std::ranges::none_of(inputs.back(), varies)) {
      invariant.insert(stmt);
    } else {
      guarded |= stmt->op == Op::Print || (stmt->op == Op::Check && effects.guards);
    }
  }
  // An acc moves only with all that add to it. A fresh array that the loop goes on to use is as cheap as a
  // copy.
  for (bool again = true; again;) {
    again = false;
    for (size_t k = 0; k < body.stmts.size(); ++k) {
      for (const Value* value : inputs[k]) {
        if (value->block != &body) continue;
        if (!invariant.contains(value->def)) again |= invariant.erase(body.stmts[k]) > 0;
        const bool stays = value->type.kind == Kind::Acc || value->is(Op::Fill);
        if (stays && !invariant.contains(body.stmts[k])) again |= invariant.erase(value->def) > 0;
      }
    }
  }
  return invariant;
}

void move_to(Stmt& stmt, Block& block) {
  stmt.parent = &block;
  for (Value* result : stmt.results) result->block = &block;
  walk(stmt, [](const Stmt& inner) {
    for (Block* nested : inner.blocks) nested->depth = inner.parent->depth + 1;
  });
}

bool hoist_within(Block& block) {
  bool moved = false;
  std::vector<Stmt*> stmts;
  for (Stmt* stmt : block.stmts) {
    for (Block* nested : stmt->blocks) moved |= hoist_within(*nested);
    if (const auto loop = as<CountedOp>(stmt); loop && loop->trip_count()->range.low > 0) {
      const Stmts invariant = invariant_statements(*stmt);
      std::vector<Stmt*>& body = stmt->body().stmts;
      for (Stmt* inner : body) {
        if (!invariant.contains(inner)) continue;
        move_to(*inner, block);
        stmts.push_back(inner);
      }
      moved |= std::erase_if(body, [&](const Stmt* inner) { return invariant.contains(inner); }) > 0;
    }
    stmts.push_back(stmt);
  }
  block.stmts = std::move(stmts);
  return moved;
}

}  // namespace

bool hoist_invariants(Program& program) {
  bool moved = false;
  for (const auto& function : program.functions) moved |= hoist_within(*function->body);
  return moved;
}

}  // namespace stanpede::passes
