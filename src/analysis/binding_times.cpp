#include "analysis/binding_times.hpp"

#include <algorithm>

#include "analysis/cost.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

namespace {

// A value that costs this much in a loop is better read from a table.
constexpr double kWorthATable = 4;
constexpr double kLargestTable = 1 << 25;
constexpr double kLargestPaddedTable = 1 << 22;  // for loops of unequal length

// These are safe to compute even where the program would not have.
bool is_speculable(const Stmt& stmt) {
  return is_scalar_op(stmt.op) || (stmt.op == Op::CustomDerivative && stmt.result()->type.is_scalar());
}

}  // namespace

BindingTimes::BindingTimes(const Function& function)
    : uses_(function), exits_(function, uses_), varies_(function), wanted_(function) {
  for (const Value* parameter : function.body->args) varies_.insert(parameter);
  while (propagate(*function.body, false)) {
  }
  walk(*function.body, [&](const Stmt& stmt) { want_inputs(stmt); });
  for (const Value* result : function.body->yields) want(result);
}

bool BindingTimes::is_fixed(const Stmt& stmt) const {
  if (const auto check = as<CheckOp>(stmt))
    return !uncertain_.contains(&stmt) && is_fixed(check->condition());
  if (const auto addition = as<AddToOp>(stmt))
    return !uncertain_.contains(&stmt) && is_fixed(addition->acc());
  return !stmt.results.empty() && is_fixed(stmt.result());
}

bool BindingTimes::propagate(const Block& block, bool uncertain) {
  bool grew = false;
  const auto vary = [&](const Values& values) {
    for (const Value* value : values) grew |= varies_.insert(value);
  };
  for (const Stmt* stmt : block.stmts) {
    if (uncertain) uncertain_.insert(stmt);
    if ((uncertain && !is_speculable(*stmt) && stmt->op != Op::Data) || stmt->op == Op::Uniform ||
        stmt->op == Op::Call) {
      vary(stmt->op == Op::AddTo ? Values{AddToOp(*stmt).acc()} : stmt->results);
    }
    for_each_flow(*stmt,
                  [&](const Value* from, const Value* to) { grew |= varies_[from] && varies_.insert(to); });
    if (const auto check = as<CheckOp>(stmt); check && check->is_guard())
      uncertain |= varies_[check->condition()];
    if (stmt->blocks.empty()) continue;
    if (uncertain || varies_[ControlOp(*stmt).control()] ||
        (stmt->op == Op::While && varies_[WhileOp(*stmt).next_condition()])) {
      uncertain_blocks_.insert(stmt);
      vary(stmt->results);
      vary(stmt->body().args);
    }
    for (const Block* nested : stmt->blocks) grew |= propagate(*nested, !has_fixed_control(*stmt));
  }
  return grew;
}

void BindingTimes::want_inputs(const Stmt& stmt) {
  if (stmt.blocks.empty()) {
    has_fixed_checks_ |= stmt.op == Op::Check && is_fixed(stmt);
    if (is_fixed(stmt)) return;
    for (const Value* operand : stmt.operands) want(operand);
    for (const Stmt* owner = stmt.parent->owner; owner != nullptr; owner = owner->parent->owner)
      want(ControlOp(*owner).control());
    return;
  }
  for_each_flow(stmt, [&](const Value* from, const Value* to) {
    if (!varies_[to]) return;
    want(from);
    want(ControlOp(stmt).control());
  });
}

void BindingTimes::want(const Value* value) {
  if (value->is_constant() || varies_[value] || !wanted_.insert(value)) return;
  if (is_worth_keeping(value)) {
    kept_.push_back(value);
  } else if (value->def != nullptr) {
    for (const Value* input : free_values(*value->def)) want(input);
  }
}

bool BindingTimes::is_worth_keeping(const Value* value) {
  if (value->type.kind == Kind::Acc) return false;
  const bool at_top = value->block->owner == nullptr;
  if (value->type.is_array())
    return at_top && !value->is(Op::Data) && !value->is(Op::Fill) && !value->is(Op::Pack);
  if (at_top && !value->type.is_real_scalar()) return true;  // it becomes a constant
  if (summed_into(value)) return true;
  double size = 1;
  bool padded = false;
  for (const Stmt* loop : keys(value)) {
    if (loop->op == Op::While || value == CountedOp(*loop).index()) return false;
    size *= static_cast<double>(CountedOp(*loop).trip_count()->range.high);
    padded |= !CountedOp(*loop).trip_count()->is_constant();
  }
  const bool is_carry = value->def == nullptr;
  return size > 0 && size <= (padded ? kLargestPaddedTable : kLargestTable) &&
         (is_carry || weight(value) >= kWorthATable);
}

// The work that a table would save in each iteration.
double BindingTimes::weight(const Value* value) {
  if (value->def == nullptr) return 0;
  if (auto known = weights_.find(value); known != weights_.end()) return known->second;
  const Stmt& def = *value->def;
  const bool reads_data = def.op == Op::Index && IndexOp(def).array()->block->owner == nullptr;
  if (!is_speculable(def) && !reads_data) return kWorthATable;
  const bool is_index_arithmetic = def.op != Op::Index && !def.operands.back()->type.is_real_scalar();
  double total = is_index_arithmetic ? 0 : cost_of(def);
  for (const Value* operand : def.operands) {
    if (operand->type.is_scalar() && enclosing_loop(operand->block) == enclosing_loop(value->block)) {
      // Reading through an index that was itself read is a gather.
      total += weight(operand) * (reads_data ? kWorthATable : 1);
    }
  }
  return weights_[value] = std::min(total, kWorthATable);
}

std::optional<LinearExit> BindingTimes::summed_into(const Value* value) const {
  if (!value->type.is_real_scalar() || value->def == nullptr || uncertain_.contains(value->def))
    return std::nullopt;
  // Another kept value that held this one would count it twice.
  const auto stays_fixed = [&](const Use& use) {
    return use.stmt == nullptr || use.stmt->is_loop() || is_fixed(*use.stmt);
  };
  if (std::ranges::any_of(uses_[value], stays_fixed)) return std::nullopt;
  const std::optional<LinearExit> exit =
      enclosing_loop(value->block) != nullptr ? exits_.of(value) : std::nullopt;
  return exit && exit->acc != nullptr && exit->acc->block->owner == nullptr ? exit : std::nullopt;
}

std::vector<const Stmt*> BindingTimes::keys(const Value* value) const {
  std::vector<const Stmt*> loops;
  if (summed_into(value)) return loops;
  for (const Stmt* loop = enclosing_loop(value->block); loop != nullptr;
       loop = enclosing_loop(loop->parent)) {
    if (has_fixed_control(*loop)) loops.insert(loops.begin(), loop);
  }
  return loops;
}

}  // namespace stanpede::analysis
