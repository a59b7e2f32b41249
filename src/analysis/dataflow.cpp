#include "analysis/dataflow.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/carries.hpp"
#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

namespace {

using Edges = std::vector<std::vector<const Value*>>;

bool is_step(Op op) { return op == Op::Floor || op == Op::Ceil || op == Op::Round || op == Op::Trunc; }

ValueSet reach(const Function& function, const Edges& edges, std::vector<const Value*> pending) {
  ValueSet reached(function);
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (reached.insert(value))
      pending.insert(pending.end(), edges[value->id].begin(), edges[value->id].end());
  }
  return reached;
}

using Flows = void(const Stmt&, const FlowVisitor&);

ValueSet reach_forwards(const Function& function, const Block& block, const Values& sources, Flows& flows) {
  Edges successors(function.value_count());
  const FlowVisitor note = [&](const Value* from, const Value* to) { successors[from->id].push_back(to); };
  walk(block, [&](const Stmt& stmt) { flows(stmt, note); });
  return reach(function, successors, {sources.begin(), sources.end()});
}

void for_each_dependence(const Stmt& stmt, const FlowVisitor& visit) {
  for_each_flow(stmt, visit);
  const auto control = [&](const Stmt& controlling, const Value* value) {
    visit(ControlOp(controlling).control(), value);
    if (const auto loop = as<WhileOp>(controlling)) visit(loop->next_condition(), value);
  };
  if (!stmt.blocks.empty()) {
    for (const Value* result : stmt.results) control(stmt, result);
  } else if (const auto addition = as<AddToOp>(stmt)) {
    const Value* acc = addition->acc();
    for (const Block* block = stmt.parent; block != acc->block; block = block->owner->parent)
      control(*block->owner, acc);
  }
}

}  // namespace

void for_each_flow(const Stmt& stmt, const FlowVisitor& visit) {
  switch (stmt.op) {
    case Op::Loop:
    case Op::While:
      for (const Carry& carry : carries_of(stmt)) {
        visit(carry.start, carry.arg);
        visit(carry.yield, carry.arg);
        visit(carry.arg, carry.result);
      }
      break;
    case Op::If:
    case Op::Map:
      for (const Block* block : stmt.blocks) {
        for (const Value* result : stmt.results) visit(block->yields[result->position], result);
      }
      break;
    case Op::AddTo: {
      const AddToOp addition(stmt);
      for (const Value* index : addition.indexes()) visit(index, addition.acc());
      visit(addition.value(), addition.acc());
      break;
    }
    case Op::Push: visit(PushOp(stmt).value(), PushOp(stmt).tape()); break;
    default:
      for (const Value* result : stmt.results) {
        for (const Value* operand : stmt.operands) visit(operand, result);
      }
  }
}

void for_each_derivative(const Stmt& stmt, const FlowVisitor& visit) {
  const FlowVisitor on_reals = [&](const Value* from, const Value* to) {
    if (from->is_real() && to->is_real()) visit(from, to);
  };
  if (const auto custom = as<CustomDerivativeOp>(stmt)) {
    for (size_t k = 0; k < custom->input_count(); ++k) on_reals(custom->input(k), stmt.result());
  } else if (!is_step(stmt.op)) {
    for_each_flow(stmt, on_reals);
  }
}

Values reals_among(const Values& values) {
  Values reals;
  std::ranges::copy_if(values, std::back_inserter(reals),
                       [](const Value* value) { return value->is_real(); });
  return reals;
}

ValueSet varied_values(const Function& function) {
  return varied_values(function, *function.body, reals_among(function.body->args));
}

ValueSet varied_values(const Function& function, const Block& block, const Values& sources) {
  return reach_forwards(function, block, sources, for_each_derivative);
}

ValueSet dependent_values(const Function& function, const Block& block, const Values& sources) {
  return reach_forwards(function, block, sources, for_each_flow);
}

ValueSet forward_slice(const Function& function, const Block& block, const Values& sources) {
  return reach_forwards(function, block, sources, for_each_dependence);
}

ValueSet backward_slice(const Function& function, const Block& block, const Values& sinks) {
  Edges predecessors(function.value_count());
  const FlowVisitor note = [&](const Value* from, const Value* to) { predecessors[to->id].push_back(from); };
  walk(block, [&](const Stmt& stmt) { for_each_dependence(stmt, note); });
  return reach(function, predecessors, {sinks.begin(), sinks.end()});
}

bool may_vary(const Value* value) {
  std::vector pending{value};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* next = pending.back();
    pending.pop_back();
    if (next->is_constant() || !next->is_real() || !seen.insert(next).second) continue;
    // A parameter has no statement, and nor has the carry of a loop that is still being built.
    const Stmt* maker = next->def != nullptr ? next->def : next->block->owner;
    if (maker == nullptr) return true;
    const FlowVisitor note = [&](const Value* from, const Value* to) {
      if (to == next) pending.push_back(from);
    };
    for_each_derivative(*maker, note);
    if (next->type.kind == Kind::Acc)
      walk(*next->block, [&](const Stmt& stmt) { for_each_derivative(stmt, note); });
  }
  return false;
}

ValueSet active_values(const Function& function) {
  return active_values(function, *function.body, reals_among(function.body->args));
}

ValueSet active_values(const Function& function, const Block& block, const Values& sources) {
  const ValueSet varied = varied_values(function, block, sources);
  Edges predecessors(function.value_count());
  const FlowVisitor note = [&](const Value* from, const Value* to) {
    if (varied[from]) predecessors[to->id].push_back(from);
  };
  walk(block, [&](const Stmt& stmt) { for_each_derivative(stmt, note); });
  std::vector<const Value*> sinks;
  for (const Value* result : block.yields) {
    if (varied[result]) sinks.push_back(result);
  }
  return reach(function, predecessors, sinks);
}

}  // namespace stanpede::analysis
