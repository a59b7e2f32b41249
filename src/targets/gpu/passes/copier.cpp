#include "targets/gpu/passes/copier.hpp"

namespace stanpede::targets::gpu {

using namespace ir;

void Copier::copy(const Stmts& stmts) {
  for (const Stmt* stmt : stmts) copy(*stmt);
}

void Copier::copy(const Stmt& stmt) {
  copy(stmt, [&](const Block& block) { copy(block.stmts); });
}

void Copier::copy(const Stmt& stmt, const std::function<void(const Block&)>& fill) {
  std::vector<Block*> blocks;
  for (const Block* old : stmt.blocks) {
    Block* block = blocks.emplace_back(open_like(*old));
    for (size_t k = 0; k < old->args.size(); ++k) bind(old->args[k], block->args[k]);
    fill(*old);
    block->yields = get(old->yields);
    builder_.leave();
  }
  std::vector<Type> types;
  types.reserve(stmt.results.size());
  for (const Value* result : stmt.results) types.push_back(result->type);
  Stmt* made = builder_.emit(stmt.op, get(stmt.operands), types, stmt);
  for (Block* block : blocks) made->blocks.emplace_back(block)->owner = made;
  for (size_t k = 0; k < types.size(); ++k) bind(stmt.results[k], made->results[k]);
}

Block* Copier::open_like(const Block& old) {
  const Stmt& owner = *old.owner;
  if (const auto map = as<MapOp>(owner)) return builder_.open_map(get(map->trip_count()));
  if (const auto loop = as<LoopOp>(owner))
    return builder_.open_loop(get(loop->trip_count()), get(loop->starts()));
  if (const auto loop = as<WhileOp>(owner)) return builder_.open_while(get(loop->starts()));
  const IfOp branch(owner);
  return builder_.open_branch(get(branch.condition()),
                              &old == &branch.then_block() ? Side::Then : Side::Else);
}

Value* Copier::get(Value* old) {
  return old->is_constant() ? builder_.function().constant(old->type.scalar, old->number) : copies_.at(old);
}

Values Copier::get(const Values& old) {
  Values values;
  values.reserve(old.size());
  for (Value* value : old) values.push_back(get(value));
  return values;
}

void Copier::bind(Value* old, Value* copy) {
  copy->range = old->range;
  copies_[old] = copy;
}

}  // namespace stanpede::targets::gpu
