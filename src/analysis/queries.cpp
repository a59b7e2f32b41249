#include "analysis/queries.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

namespace {

template <typename Visit>
void visit_all(const Stmt& stmt, const Visit& visit) {
  visit(stmt);
  for (const Block* block : stmt.blocks) walk(*block, visit);
}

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

Stmt* ancestor_in(const Block& block, Stmt* stmt) {
  while (stmt != nullptr && stmt->parent != &block) stmt = stmt->parent->owner;
  return stmt;
}

Values free_values(const Stmt& stmt) { return outer_values(stmt, true); }

Values captured_values(const Stmt& stmt) { return outer_values(stmt, false); }

std::vector<Carry> carries_of(const Stmt& loop) {
  std::vector<Carry> carries;
  if (loop.op != Op::Loop && loop.op != Op::While) return carries;
  const CarryingOp view(loop);
  for (size_t k = 0; k < loop.results.size(); ++k) {
    carries.push_back({view.starts()[k], view.carries()[k], view.nexts()[k], loop.results[k]});
  }
  return carries;
}

Effects effects_of(const Stmt& stmt) {
  Effects effects;
  visit_all(stmt, [&](const Stmt& inner) {
    switch (inner.op) {
      case Op::Check:
        effects.checks = true;
        effects.guards |= inner.site->kind != Site::Kind::Reject;
        break;
      case Op::Print:
      case Op::Uniform:
      case Op::SelectStream:
      case Op::Call: effects.ordered = true; break;
      case Op::Push:
      case Op::Pop: effects.ordered |= !defined_in(stmt, TapeOp(inner).tape()); break;
      case Op::AddTo: effects.adds |= !defined_in(stmt, AddToOp(inner).acc()); break;
      default: break;
    }
  });
  return effects;
}

Uses::Uses(const Function& function) : starts_(function.value_count() + 1) {
  std::vector<std::pair<int, Use>> found;
  const auto note = [&](const Values& values, Stmt* stmt, const Block* block) {
    for (size_t k = 0; k < values.size(); ++k) {
      found.emplace_back(values[k]->id, Use{stmt, block, static_cast<int>(k)});
      ++starts_[values[k]->id];
    }
  };
  walk(*function.body, [&](Stmt& stmt) {
    note(stmt.operands, &stmt, stmt.parent);
    for (const Block* block : stmt.blocks) note(block->yields, nullptr, block);
  });
  note(function.body->yields, nullptr, function.body);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  uses_.resize(found.size());
  for (auto use = found.rbegin(); use != found.rend(); ++use) uses_[--starts_[use->first]] = use->second;
}

bool consumes(const Use& use) {
  if (use.stmt == nullptr) return use.block->owner != nullptr && use.block->owner->op != Op::Map;
  const Op op = use.stmt->op;
  return op == Op::Update || op == Op::NewAcc || op == Op::Loop || op == Op::While;
}

bool reads_data(const Value* value) {
  return value->is(Op::Index) && IndexOp(*value->def).array()->is(Op::Data);
}

bool has_constant_shape(const Value* value) {
  return std::ranges::all_of(value->shape,
                             [](const Value* size) { return size != nullptr && size->is_constant(); });
}

}  // namespace stanpede::analysis
