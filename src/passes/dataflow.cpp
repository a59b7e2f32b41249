#include "passes/dataflow.hpp"

#include "passes/analysis.hpp"

namespace stanpede::passes {

using namespace ir;

namespace {

using Edges = std::vector<std::vector<const Value*>>;

bool is_step(Op op) { return op == Op::Floor || op == Op::Ceil || op == Op::Round || op == Op::Trunc; }

void for_each_derivative(const Function& function, const FlowVisitor& visit) {
  const FlowVisitor on_reals = [&](const Value* from, const Value* to) {
    if (from->type.scalar == Scalar::F64 && to->type.scalar == Scalar::F64) visit(from, to);
  };
  walk(*function.body, [&](const Stmt& stmt) {
    if (stmt.op == Op::Stated) {
      for (size_t k = 1; k < stmt.operands.size(); k += 2) on_reals(stmt.operands[k], stmt.result());
    } else if (!is_step(stmt.op)) {
      for_each_flow(stmt, on_reals);
    }
  });
}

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
    case Op::AddTo:
    case Op::Push:
      for (size_t k = 1; k < stmt.operands.size(); ++k) visit(stmt.operands[k], stmt.operands[0]);
      break;
    default:
      for (const Value* result : stmt.results) {
        for (const Value* operand : stmt.operands) visit(operand, result);
      }
  }
}

ValueSet varied_values(const Function& function) {
  Edges successors(function.value_count());
  for_each_derivative(function,
                      [&](const Value* from, const Value* to) { successors[from->id].push_back(to); });
  std::vector<const Value*> sources;
  for (const Value* parameter : function.body->args) {
    if (parameter->type.scalar == Scalar::F64) sources.push_back(parameter);
  }
  return reach(function, successors, sources);
}

ValueSet active_values(const Function& function) {
  const ValueSet varied = varied_values(function);
  Edges predecessors(function.value_count());
  for_each_derivative(function, [&](const Value* from, const Value* to) {
    if (varied[from]) predecessors[to->id].push_back(from);
  });
  std::vector<const Value*> sinks;
  for (const Value* result : function.body->yields) {
    if (varied[result]) sinks.push_back(result);
  }
  return reach(function, predecessors, sinks);
}

}  // namespace stanpede::passes
