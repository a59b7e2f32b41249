#include "analysis/scans.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/dataflow.hpp"
#include "analysis/effects.hpp"
#include "analysis/legality.hpp"
#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

namespace {

constexpr int kFewestSteps = 512;
constexpr double kMostCopies = 128;
// A shorter one would not repay the time that it takes to compile.
constexpr int kFewestStepsOnCpu = 2000;

Values field_of(const std::vector<Carry>& carries, Value* Carry::* field) {
  Values values;
  for (const Carry& carry : carries) values.push_back(carry.*field);
  return values;
}

// Whether the statement's condition, or that of a branch or loop around it, follows from the state.
bool is_controlled(const Stmt& loop, const Stmt& stmt, const ValueSet& dependent) {
  for (const Stmt* at = stmt.parent->owner; at != &loop; at = at->parent->owner) {
    if (at->op == Op::While || dependent[ControlOp(*at).control()]) return true;
  }
  return dependent[CheckOp(stmt).condition()];
}

bool is_affine_in(const Stmt& stmt, const ValueSet& dependent) {
  const auto depends = [&](const Value* value) { return dependent[value]; };
  if (std::ranges::none_of(stmt.operands, depends)) return true;
  switch (stmt.op) {
    case Op::Mul: return !std::ranges::all_of(stmt.operands, depends);
    case Op::Div: return !dependent[stmt.operands[1]];
    case Op::Add:
    case Op::Sub:
    case Op::Neg:
    case Op::Select: return true;  // a comparison that gave the condition is not affine itself
    default: return !is_scalar_op(stmt.op) && stmt.op != Op::CustomDerivative;
  }
}

// As that of y / sigma, which no rounding can change.
bool has_plain_sign(const Value* value, const ValueSet& varied) {
  if (!varied[value] || value->def == nullptr || value->is(Op::Exp) || value->is(Op::Sqrt)) return true;
  return (value->is(Op::Mul) || value->is(Op::Div) || value->is(Op::Neg)) &&
         std::ranges::all_of(value->def->operands,
                             [&](const Value* factor) { return has_plain_sign(factor, varied); });
}

// Marks the condition, and the truths and integers from which it follows.
void mark_sources(const Value* condition, std::unordered_set<const Value*>& marked) {
  if (condition->is_real() || condition->def == nullptr || !marked.insert(condition).second) return;
  for (const Value* operand : condition->def->operands) mark_sources(operand, marked);
  if (condition->is(Op::If)) {
    for (const Block* side : condition->def->blocks) mark_sources(side->yields[condition->position], marked);
  }
}

std::vector<const Stmt*> branches_of(const Function& function, const Stmt& loop, const Values& state) {
  const ValueSet varied = varied_values(function, loop.body(), state);
  const ValueSet active = active_values(function, loop.body(), state);
  const auto is_active = [&](const Stmt& stmt) {
    return std::ranges::any_of(stmt.results, [&](const Value* result) { return active[result]; });
  };
  std::unordered_set<const Value*> steering;
  walk(loop.body(), [&](const Stmt& stmt) {
    if ((stmt.op == Op::Select || stmt.op == Op::If) && is_active(stmt))
      mark_sources(stmt.operands[0], steering);
  });
  std::vector<const Stmt*> branches;
  walk(loop.body(), [&](const Stmt& stmt) {
    const bool compares =
        (stmt.op == Op::Lt || stmt.op == Op::Le) && steering.contains(stmt.result()) &&
        std::ranges::any_of(reals_among(stmt.operands), [&](const Value* side) { return varied[side]; });
    if (compares || (stmt.op == Op::Abs && is_active(stmt) && !has_plain_sign(stmt.operands[0], varied)))
      branches.push_back(&stmt);
  });
  return branches;
}

std::optional<Scan::Output> output_of(const Stmt& loop, const Carry& carry, const std::vector<Carry>& state,
                                      const Uses& uses) {
  const auto write = defined_by<UpdateOp>(carry.yield);
  if (!write || write->array() != carry.arg || uses[carry.arg].size() != 1 || uses[carry.yield].size() != 1)
    return std::nullopt;
  if (carry.arg->shape != Values{LoopOp(loop).trip_count()} || write->indexes()[0] != LoopOp(loop).index())
    return std::nullopt;
  for (size_t k = 0; k < state.size(); ++k) {
    if (write->value() == state[k].yield || write->value() == state[k].arg)
      return Scan::Output{carry, k, write->value() == state[k].yield};
  }
  return std::nullopt;
}

}  // namespace

bool is_long_and_alone(const Stmt& loop) {
  if (loop.op != Op::Loop || LoopOp(loop).trip_count()->as_int() < kFewestSteps) return false;
  for (const Stmt* outer = enclosing_loop(loop.parent); outer != nullptr;
       outer = enclosing_loop(outer->parent)) {
    if (outer->op != Op::Map) return false;
  }
  return side_by_side(loop.parent) <= kMostCopies;
}

const char* why_unsafe_to_guess(const Function& function, const Stmt& loop, const std::vector<Carry>& state) {
  const ValueSet dependent = forward_slice(function, loop.body(), field_of(state, &Carry::arg));
  const ValueSet needed = backward_slice(function, loop.body(), field_of(state, &Carry::yield));
  const auto depends = [&](const Value* value) { return dependent[value]; };
  const char* cause = nullptr;
  walk(loop.body(), [&](const Stmt& stmt) {
    if (stmt.op == Op::Check && CheckOp(stmt).is_guard() && is_controlled(loop, stmt, dependent))
      cause = "an index in it depends on what it carries";
    bool is_needed = false;
    visit_all(stmt, [&](const Stmt& inner) {
      is_needed |= std::ranges::any_of(inner.results, [&](const Value* result) { return needed[result]; });
    });
    if (!is_needed) return;
    if (stmt.op == Op::While) cause = "each step runs a loop whose length is not known when it starts";
    if ((as<CountedOp>(stmt) && dependent[CountedOp(stmt).trip_count()]) ||
        (stmt.op == Op::Fill && std::ranges::any_of(FillOp(stmt).dims(), depends)))
      cause = "a size in it depends on what it carries";
  });
  return cause;
}

std::optional<Scan> scan_of(const Function& function, const Stmt& loop, const Uses& uses) {
  if (!is_long_and_alone(loop) || !can_run(loop, Executor::Gpu)) return std::nullopt;
  Scan scan{.steps = *LoopOp(loop).trip_count()->as_int()};
  const std::vector<Carry> carries = carries_of(loop);
  std::ranges::copy_if(carries, std::back_inserter(scan.state),
                       [](const Carry& carry) { return carry.arg->type.is_real_scalar(); });
  for (const Carry& carry : carries) {
    if (carry.arg->type.is_real_scalar()) continue;
    const std::optional<Scan::Output> output = output_of(loop, carry, scan.state, uses);
    if (!output) return std::nullopt;
    scan.outputs.push_back(*output);
  }
  if (scan.state.empty() || scan.state.size() > kLargestScanState) return std::nullopt;
  const Effects effects = effects_of(loop);
  if (effects.adds || effects.ordered || why_unsafe_to_guess(function, loop, scan.state) != nullptr)
    return std::nullopt;

  const ValueSet dependent = dependent_values(function, loop.body(), field_of(scan.state, &Carry::arg));
  scan.branches = branches_of(function, loop, field_of(scan.state, &Carry::arg));
  const auto runs_once = [&](const Stmt* stmt) { return enclosing_loop(stmt->parent) == &loop; };
  if (!std::ranges::all_of(scan.branches, runs_once)) return std::nullopt;

  bool checks_values = false;
  scan.is_affine = true;
  walk(loop.body(), [&](const Stmt& stmt) {
    checks_values |= stmt.op == Op::Check && !CheckOp(stmt).is_guard();
    scan.is_affine &= is_affine_in(stmt, dependent);
    scan.scales_state |= (stmt.op == Op::Mul || stmt.op == Op::Div) && dependent[stmt.result()];
  });
  return checks_values ? std::nullopt : std::optional(std::move(scan));
}

bool scans_pay_on_cpu(const Function& function) {
  const Uses uses(function);
  bool has_scan = false;
  bool all_pay = true;
  walk(*function.body, [&](const Stmt& stmt) {
    const std::optional<Scan> scan = scan_of(function, stmt, uses);
    if (!scan) return;
    has_scan = true;
    all_pay &= scan->is_affine && scan->scales_state && scan->state.size() == 1 &&
               scan->steps >= kFewestStepsOnCpu && enclosing_loop(stmt.parent) == nullptr;
  });
  return has_scan && all_pay;
}

}  // namespace stanpede::analysis
