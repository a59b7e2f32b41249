#include "syntax/advice/flow.hpp"

#include <algorithm>
#include <string_view>

#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

constexpr std::string_view kSizes[] = {"size", "rows", "cols", "dims", "num_elements"};

// clang-format off
constexpr std::string_view kLinear[] = {
    "append_array", "append_col", "append_row", "block", "col", "cumulative_sum", "diagonal", "head", "mean",
    "rep_array", "rep_matrix", "rep_row_vector", "rep_vector", "reverse", "row", "segment", "sub_col", "sub_row",
    "sum", "tail", "to_array_1d", "to_array_2d", "to_matrix", "to_row_vector", "to_vector", "transpose"};
// clang-format on

// Whether the operation is linear in those of its operands that depend on parameters.
bool is_linear(const Expr& e, const std::vector<bool>& varies) {
  if (e.kind == ExprKind::Call) return !e.function && std::ranges::count(kLinear, e.name) > 0;
  if (e.kind != ExprKind::Binary) return true;
  switch (e.op) {
    case Operator::Add:
    case Operator::Subtract: return true;
    case Operator::Multiply:
    case Operator::EltMultiply: return !varies[0] || !varies[1];
    case Operator::Divide:
    case Operator::EltDivide: return !varies[1];
    default: return false;
  }
}

}  // namespace

const Expr* variable_behind(const Expr& e) {
  const Expr& variable = variable_of(e);
  return variable.kind == ExprKind::Variable ? &variable : nullptr;
}

bool asks_only_size(const Expr& e) {
  return e.kind == ExprKind::Call && !e.function && std::ranges::count(kSizes, e.name) > 0;
}

std::optional<double> literal_value(const Expr& e) {
  if (e.kind == ExprKind::Int) return e.int_value;
  if (e.kind == ExprKind::Real) return e.real_value;
  if (e.kind != ExprKind::Unary || e.op != Operator::Negate) return std::nullopt;
  const std::optional<double> value = literal_value(e.operands[0]);
  return value ? std::optional(-*value) : std::nullopt;
}

Flow::Flow(const Program& program) {
  for (const Stmt& stmt : program.block(Block::Parameters)) {
    facts_[{nullptr, stmt.declaration->name}].parameters = {stmt.declaration->name};
  }
  for (const Block block : {Block::Parameters, Block::TransformedParameters, Block::Model}) {
    for (const Stmt& stmt : program.block(block)) add_steps(stmt, nullptr);
  }
  do {
    changed_ = false;
    for (const Step& step : steps_) follow(step);
  } while (changed_);
}

void Flow::add_steps(const Stmt& stmt, const Function* scope) {
  for_each_statement(stmt, [&](const Stmt& inner) {
    steps_.push_back({&inner, scope});
    for (const Expr* whole : expressions_of(inner)) {
      for_each_part(*whole, [&](const Expr& e) {
        if (e.function && called_.insert(e.function).second) add_steps(e.function->body, e.function);
      });
    }
  });
}

void Flow::follow(const Step& step) {
  const auto& [stmt, scope] = step;
  if (stmt->declaration) {
    store({scope, stmt->declaration->name}, facts_of(stmt->declaration->value, scope));
  } else if (stmt->kind == StmtKind::ForEach) {
    store({scope, stmt->name}, facts_of(stmt->operands[0], scope));
  } else if (stmt->kind == StmtKind::Assign) {
    store(stmt->operands[0], scope, facts_of(stmt->operands[1], scope));
  }
  for (const Expr* whole : expressions_of(*stmt)) {
    for_each_part(*whole, [&](const Expr& e) {
      if (e.kind != ExprKind::Call || !e.function) return;
      for (size_t k = 0; k < e.operands.size(); ++k) {
        store({e.function, e.function->parameters[k].name}, facts_of(e.operands[k], step.scope));
      }
    });
  }
}

void Flow::store(const Expr& place, const Function* scope, const Facts& facts) {
  if (const Expr* variable = variable_behind(place)) return store({scope, variable->name}, facts);
  for (const Expr& member : place.operands) store(member, scope, facts);
}

void Flow::store(const Variable& variable, const Facts& facts) {
  Facts& known = facts_[variable];
  for (const std::string& name : facts.parameters) changed_ |= known.parameters.insert(name).second;
  if (facts.curved && !known.curved) changed_ = known.curved = true;
}

Flow::Facts Flow::facts_of(const Expr& e, const Function* scope) const {
  if (e.kind == ExprKind::Variable) {
    const auto found = facts_.find({scope, e.name});
    return found == facts_.end() ? Facts() : found->second;
  }
  Facts facts;
  if (asks_only_size(e)) return facts;
  std::vector<bool> varies;
  for (const Expr& operand : e.operands) {
    Facts inner = facts_of(operand, scope);
    varies.push_back(!inner.parameters.empty());
    facts.parameters.merge(inner.parameters);
    facts.curved |= inner.curved;
  }
  facts.curved |= !facts.parameters.empty() && !is_linear(e, varies);
  return facts;
}

Flow::Names Flow::parameters_in(const Expr& e, const Function* scope) const {
  return facts_of(e, scope).parameters;
}

bool Flow::is_curved(const Expr& e, const Function* scope) const { return facts_of(e, scope).curved; }

}  // namespace stanpede::syntax
