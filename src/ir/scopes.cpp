#include "ir/scopes.hpp"

#include <algorithm>

namespace stanpede::ir {
namespace {

int depth_of(const Values& operands) {
  int depth = 0;
  for (const Value* operand : operands) {
    if (!operand->is_constant()) depth = std::max(depth, operand->block->depth);
  }
  return depth;
}

}  // namespace

Builder::Scopes::Scopes(Block* body) { open(body); }

Scope& Builder::Scopes::open(Block* block) {
  Scope& scope = scopes_.try_emplace(block, &arena_).first->second;
  scope.block = block;
  scope.parent = current;
  block->depth = current == nullptr ? 0 : current->block->depth + 1;
  current = &scope;
  return scope;
}

Scope& Builder::Scopes::home(const Values& operands, Mobility mobility) const {
  const int depth = depth_of(operands);
  const bool free = mobility == Mobility::Free || mobility == Mobility::Speculative;
  Scope* best = current;
  for (Scope* scope = current; scope->block->depth > depth; scope = scope->parent) {
    if (!free && !scope->surely_runs) break;
    if (mobility == Mobility::Read && scope->guarded) break;
    // Leaving a branch pays only on the way out of a loop.
    if (scope->is_loop || mobility == Mobility::Free) best = scope->parent;
  }
  return *best;
}

Value* Builder::Scopes::find(Op op, const Values& operands) const {
  const int depth = depth_of(operands);
  for (const Scope* scope = current; scope != nullptr && scope->block->depth >= depth;
       scope = scope->parent) {
    if (Value* found = scope->computed.find(op, operands)) return found;
  }
  return nullptr;
}

std::optional<bool> Builder::Scopes::fact(const Value* condition) const {
  if (condition->is_constant()) return condition->number != 0;
  for (const Scope* scope = current; scope != nullptr; scope = scope->parent) {
    if (auto found = scope->facts.find(condition); found != scope->facts.end()) return found->second;
  }
  return std::nullopt;
}

bool Builder::Scopes::was_checked(const Value* condition) const {
  for (const Scope* scope = current; scope != nullptr; scope = scope->parent) {
    if (scope->checked.contains(condition)) return true;
  }
  return false;
}

void Builder::Scopes::learn(Scope& scope, const Value* condition, bool truth) {
  // Or each link of a long a || b || ... would learn of all the links before it.
  constexpr size_t kMostFacts = 128;
  std::vector<std::pair<const Value*, bool>> facts{{condition, truth}};
  for (size_t k = 0; k < std::min(facts.size(), kMostFacts); ++k) {
    const auto [known, holds] = facts[k];
    scope.facts[known] = holds;
    if (known->is(Op::Not)) facts.emplace_back(known->def->operands[0], !holds);
    if (known->is(holds ? Op::And : Op::Or)) {
      for (const Value* part : known->def->operands) facts.emplace_back(part, holds);
    }
  }
}

Stmt* append(Function& function, Block& block, Op op, Values operands, const std::vector<Type>& results,
             int line) {
  Stmt* stmt = function.new_stmt(op);
  stmt->operands = std::move(operands);
  stmt->parent = &block;
  stmt->line = line;
  for (const Type type : results) {
    Value* result = function.new_value(type);
    result->def = stmt;
    result->block = &block;
    result->position = static_cast<int>(stmt->results.size());
    stmt->results.push_back(result);
  }
  block.stmts.push_back(stmt);
  return stmt;
}

}  // namespace stanpede::ir
