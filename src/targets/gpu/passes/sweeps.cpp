#include "targets/gpu/passes/sweeps.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/arrays.hpp"
#include "analysis/cost.hpp"
#include "analysis/legality.hpp"
#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"

namespace stanpede::targets::gpu {

using namespace ir;
using namespace analysis;
using namespace passes;

namespace {

// A card does about this much arithmetic in the time that it takes to store a real and load it again.
constexpr double kWorthStoring = 120;

bool holds(const Values& values, const Value* value) { return std::ranges::count(values, value) > 0; }

// Whether each row computes the value once at most.
bool is_of_row(const Stmt& rows, const Value* value) {
  return !value->is_constant() && enclosing_loop(value->block) == &rows;
}

bool holds_while(const Stmt& stmt) {
  bool found = false;
  visit_all(stmt, [&](const Stmt& inner) { found |= inner.op == Op::While; });
  return found;
}

// What a statement reads of its row.
Values read_of_row(const Stmt& rows, const Stmt& stmt) {
  Values read = free_values(stmt);
  std::erase_if(
      read, [&](const Value* value) { return !defined_in(rows, value) || value->type.kind == Kind::Acc; });
  return read;
}

// Whether the sweep had better compute each element of a row's vector again, as it needs it.
bool is_recomputed(const Stmt& rows, const Sweep& sweep, const Value* vector) {
  if (!vector->is(Op::Map) || vector->type.rank != 1 || sweep.maps.size() > 1 || holds_while(*vector->def))
    return false;
  const Block& body = sweep.maps.front()->body();
  double cost = 0;
  walk(body, [&](const Stmt& stmt) {
    if (holds(stmt.operands, vector))
      cost += stmt.op == Op::Index && stmt.parent == &body ? cost_of(vector->def->body()) : HUGE_VAL;
    for (const Block* block : stmt.blocks) cost += holds(block->yields, vector) ? HUGE_VAL : 0;
  });
  return cost <= kWorthStoring && !holds(body.yields, vector) &&
         std::ranges::all_of(read_of_row(rows, *vector->def),
                             [](const Value* value) { return value->type.is_scalar(); });
}

// What the sweep needs of its row, apart from the conditions under which it runs.
Values taken_by(const Stmt& rows, const Sweep& sweep) {
  Values taken;
  for (Value* read : read_of_row(rows, *sweep.maps.front())) {
    for (Value* value : is_recomputed(rows, sweep, read) ? read_of_row(rows, *read->def) : Values{read}) {
      if (!holds(taken, value)) taken.push_back(value);
    }
  }
  return taken;
}

// An index, or an element of an array from outside, is as quick to find again as to load.
bool is_cheap_to_repeat(const Stmt& rows, const Value* value) {
  if (!defined_in(rows, value) || value == MapOp(rows).index() || value->is(Op::Data)) return true;
  if (!value->is(Op::Index) && (!is_scalar_op(value->def->op) || value->is_real())) return false;
  return std::ranges::all_of(value->def->operands,
                             [&](const Value* operand) { return is_cheap_to_repeat(rows, operand); });
}

Values stored_for(const Stmt& rows, const Sweep& sweep) {
  Values taken = taken_by(rows, sweep);
  for (const Block* side : sweep.sides()) taken.push_back(IfOp(*side->owner).condition());
  const auto is_at_hand = [&](const Value* value) {
    return is_cheap_to_repeat(rows, value) || (value->is_real() && holds(taken, value));
  };
  Values stored = taken;
  std::erase_if(stored, [&](const Value* value) {
    return is_cheap_to_repeat(rows, value) || (value->type == kBool && is_scalar_op(value->def->op) &&
                                               std::ranges::all_of(value->def->operands, is_at_hand));
  });
  return stored;
}

void add_row_values(const Stmt& rows, Value* value, std::unordered_set<const Value*>& seen, Values& found) {
  if (!defined_in(rows, value) || !seen.insert(value).second) return;
  if (is_of_row(rows, value)) return found.push_back(value);
  // What was added to a sum is not among its operands, so it may be anything.
  if (value->is(Op::Freeze)) return found.push_back(MapOp(rows).index());
  const Stmt& source = value->def != nullptr ? *value->def : *value->block->owner;
  if (const auto loop = as<CountedOp>(source); loop && loop->index() == value) return;
  for (Value* input : free_values(source)) add_row_values(rows, input, seen, found);
}

// A guard protects only the rest of its own block, which a moved sweep would leave.
bool has_guard(const Block& block) {
  return std::ranges::any_of(
      block.stmts, [](const Stmt* stmt) { return stmt->op == Op::Check && CheckOp(*stmt).is_guard(); });
}

}  // namespace

Values Sweep::trip_counts() const {
  Values counts;
  for (const Stmt* map : maps) counts.push_back(MapOp(*map).trip_count());
  return counts;
}

int64_t Sweep::width() const {
  int64_t width = 1;
  for (const Value* count : trip_counts()) width *= *count->as_int();
  return width;
}

std::vector<const Block*> Sweep::sides() const {
  std::vector<const Block*> sides;
  for (const Block* side = maps.front()->parent; side->owner->op == Op::If; side = side->owner->parent)
    sides.insert(sides.begin(), side);
  return sides;
}

bool is_map_of_constant_size(const Stmt& stmt) {
  return stmt.op == Op::Map && MapOp(stmt).trip_count()->as_int().value_or(0) > 0;
}

Values row_values_behind(const Stmt& rows, Value* value) {
  std::unordered_set<const Value*> seen;
  Values found;
  add_row_values(rows, value, seen, found);
  return found;
}

std::optional<double> elements_stored_for(const Stmt& rows, const Sweep& sweep) {
  if (has_guard(rows.body()) ||
      std::ranges::any_of(sweep.sides(), [](const Block* side) { return has_guard(*side); }))
    return std::nullopt;
  double elements = 0;
  for (const Value* value : stored_for(rows, sweep)) {
    if (!value->type.is_scalar() && !(value->type.is_array() && has_constant_shape(value)))
      return std::nullopt;
    elements += likely_size(value);
  }
  return elements * trip_count(rows) < INT32_MAX ? std::optional(elements) : std::nullopt;
}

void SweepMover::rewrite(const Stmt& stmt) {
  if (replay_) return rewrite_in_replay(stmt);
  if (moved_.contains(&stmt)) return;
  if (stmt.op == Op::If) return pass_out_of_branch(stmt);
  const bool is_rows = is_map_of_constant_size(stmt) && stmt.parent->owner == nullptr &&
                       trip_count(stmt) >= fewest_rows_ && can_run(stmt, Executor::Gpu);
  const std::vector<Sweep> sweeps = is_rows ? choose(stmt) : std::vector<Sweep>();
  sweeps.empty() ? copy(stmt) : move_sweeps(stmt, sweeps);
}

// What one side computes for a sweep is zero after the other.
void SweepMover::pass_out_of_branch(const Stmt& branch) {
  Builder& b = builder();
  Values leaving = to_store_;
  std::erase_if(leaving, [&](const Value* value) { return !defined_in(branch, value); });
  if (leaving.empty()) return copy(branch);
  const Values results = rewrite_if(branch, [&](const Block& side) {
    Values yields = rewrite_block(side);
    for (const Value* value : leaving) {
      const bool is_here = value->block == &side || ancestor_in(side, value->def) != nullptr;
      yields.push_back(is_here ? get(value) : b.fill(b.zero(value->type.scalar), get(value->shape)));
    }
    return yields;
  });
  bind(concat(branch.results, leaving), results);
}

void SweepMover::move_sweeps(const Stmt& rows, const std::vector<Sweep>& sweeps) {
  changed = true;
  for (const Sweep& sweep : sweeps) {
    moved_.insert(sweep.adds.begin(), sweep.adds.end());
    for (Value* value : stored_for(rows, sweep)) {
      if (!holds(to_store_, value)) to_store_.push_back(value);
    }
  }
  const Values results = builder().map(get(MapOp(rows).trip_count()), [&](Value* row) {
    const Values yields = rewrite_block(rows.body(), {row});
    return concat(yields, get(to_store_));
  });
  bind(rows.results, slice(results, 0, static_cast<int>(to_store_.size())));
  for (size_t k = 0; k < to_store_.size(); ++k) stored_[to_store_[k]] = results[rows.results.size() + k];
  to_store_.clear();
  for (size_t k = 0; k < sweeps.size(); ++k) {
    builder().line = sweeps[k].maps.front()->line;
    build_sweep(rows, sweeps[k], k);
  }
}

void SweepMover::provide(const Stmt& rows, const Value* value) {
  if (!defined_in(rows, value) || value == MapOp(rows).index()) return;
  if (const auto stored = stored_.find(value); stored != stored_.end()) {
    // This copy of an array is dead, unless that is needed whole.
    Builder& b = builder();
    const Values row = {get(MapOp(rows).index())};
    return bind(value, b.tabulate(get(value->shape), [&](const Values& at) {
      return b.index(stored->second, concat(row, at));
    }));
  }
  for (const Value* operand : value->def->operands) provide(rows, operand);
  copy(*value->def);
}

void SweepMover::replay(const Stmt& rows, const Sweep& sweep, Value* row, const Values& indexes,
                        const Take& take) {
  bind(MapOp(rows).index(), row);
  for (const Value* value : taken_by(rows, sweep)) provide(rows, value);
  replay_.emplace(Replay{rows, sweep, take, holds_while(*sweep.maps.front())});
  for (size_t level = 0; level < sweep.maps.size(); ++level) {
    bind(MapOp(*sweep.maps[level]).index(), indexes[level]);
    for (const Stmt* stmt : sweep.maps[level]->body().stmts) {
      if (level + 1 < sweep.maps.size() && stmt == sweep.maps[level + 1]) break;
      rewrite_in_replay(*stmt);
    }
  }
  replay_.reset();
}

void SweepMover::replay_if_reached(const Stmt& rows, const Sweep& sweep, Value* row, const Values& indexes,
                                   const Take& take) {
  Builder& b = builder();
  const std::vector<const Block*> sides = sweep.sides();
  const std::function<Values(size_t)> enter = [&](size_t depth) {
    if (depth == sides.size()) {
      replay(rows, sweep, row, indexes, take);
      return Values{};
    }
    const IfOp branch(*sides[depth]->owner);
    provide(rows, branch.condition());
    Value* truth = get(branch.condition());
    return b.branch(
        sides[depth] == &branch.then_block() ? truth : b.negate(truth), [&] { return enter(depth + 1); },
        [] { return Values{}; });
  };
  bind(MapOp(rows).index(), row);
  enter(0);
}

// The rows have made the other additions, and have met any check that fails.
void SweepMover::rewrite_in_replay(const Stmt& stmt) {
  const auto& [rows, sweep, take, keeps_checks] = *replay_;
  if (const auto check = as<CheckOp>(stmt); check && !check->is_guard() && !keeps_checks) return;
  if (const auto read = as<IndexOp>(stmt); read && is_of_row(rows, read->array())) {
    const Value* array = read->array();
    const Values at = get(read->indexes());
    if (stored_.contains(array))
      return bind(stmt.result(), builder().index(stored_[array], concat({get(MapOp(rows).index())}, at)));
    if (array->is(Op::Map))
      return bind(stmt.result(), rewrite_block(array->def->body(), at)[array->position]);
  }
  const auto add = as<AddToOp>(stmt);
  if (!add || (defined_in(rows, add->acc()) && !is_of_row(rows, add->acc()))) return copy(stmt);
  if (std::ranges::count(sweep.adds, &stmt) > 0) take(*add);
}

Values SweepMover::unflattened(Value* offset, Values dims) {
  Builder& b = builder();
  for (size_t k = dims.size(); k-- > 1;) {
    Value* size = dims[k];
    dims[k] = b.apply(Op::Rem, {offset, size});
    offset = b.div(offset, size);
  }
  if (!dims.empty()) dims[0] = offset;
  return dims;
}

Value* SweepMover::table(std::vector<int> ints) {
  const int count = static_cast<int>(ints.size());
  return builder().data(std::make_shared<Tensor>(Tensor{Scalar::I32, {count}, {}, std::move(ints)}));
}

}  // namespace stanpede::targets::gpu
