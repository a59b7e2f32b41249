// Advice on values that are not what they seem.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "syntax/advice/advice.hpp"
#include "syntax/advice/flow.hpp"
#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

bool is_ordering(const Expr& e) { return e.op >= Operator::Less && e.op <= Operator::GreaterEqual; }

bool needs_value(const Declaration& declaration) {
  const auto is_zero = [](const Expr& size) { return literal_value(size) == 0; };
  return !declaration.value.present() && std::ranges::none_of(declaration.type.sizes, is_zero);
}

// Any earlier assignment to any part counts as giving the variable a value, so this errs towards silence.
class AssignmentReview {
 public:
  explicit AssignmentReview(std::vector<Advice>& advice) : advice_(advice) {}

  void statement(const Stmt& stmt) {
    const bool loops =
        stmt.kind == StmtKind::While || stmt.kind == StmtKind::For || stmt.kind == StmtKind::ForEach;
    // An earlier trip may have assigned it.
    if (loops) for_each_statement(stmt, [&](const Stmt& inner) { assign_ahead(inner); });
    const bool replaces = stmt.kind == StmtKind::Assign && stmt.op == Operator::None;
    for (const Expr* e : expressions_of(stmt)) {
      if (!replaces || e != &stmt.operands[0]) read(*e);
    }
    if (stmt.kind == StmtKind::Assign) assign(stmt.operands[0]);
    if (stmt.declaration && needs_value(*stmt.declaration)) unassigned_.insert(stmt.declaration->name);
    for (const Stmt& inner : stmt.body) statement(inner);
    forget(stmt.body);
  }

  void forget(const std::vector<Stmt>& scope) {
    for (const Stmt& stmt : scope) {
      if (stmt.declaration) unassigned_.erase(stmt.declaration->name);
    }
  }

  void require_values(const std::vector<Stmt>& block) {
    for (const Stmt& stmt : block) {
      if (stmt.declaration) report(stmt.declaration->name, stmt.where, "is never given a value");
    }
  }

 private:
  void assign(const Expr& place) {
    if (const Expr* variable = variable_behind(place)) {
      unassigned_.erase(variable->name);
    } else {
      for (const Expr& member : place.operands) assign(member);
    }
  }

  void assign_ahead(const Stmt& stmt) {
    if (stmt.kind == StmtKind::Assign && stmt.op == Operator::None) assign(stmt.operands[0]);
  }

  void read(const Expr& e) {
    if (e.kind == ExprKind::Variable) report(e.name, e.where, "is read before it has a value");
    if (asks_only_size(e)) return;
    for (const Expr& operand : e.operands) read(operand);
  }

  void report(const std::string& name, const Location& where, const char* what) {
    if (unassigned_.erase(name) > 0)
      advice_.push_back({where, fmt::format("The variable {} {}.", name, what)});
  }

  std::vector<Advice>& advice_;
  std::set<std::string> unassigned_;
};

}  // namespace

void find_misleading_operators(const Program& program, std::vector<Advice>& advice) {
  for_each_expression(program, [&](const Expr& e) {
    if (is_ordering(e) && is_ordering(e.operands[0])) {
      advice.push_back({e.where, "a < b < c compares c with 0 or 1. For a range, write a < b && b < c."});
    }
    if (e.kind != ExprKind::Binary || e.op != Operator::Divide || !e.type.is(Base::Int)) return;
    advice.push_back({e.where,
                      "Dividing two ints drops the remainder. Write %/% if that is meant, and otherwise make "
                      "one of them a real."});
  });
}

void find_unassigned_variables(const Program& program, std::vector<Advice>& advice) {
  AssignmentReview review(advice);
  for (const Function& function : program.functions) review.statement(function.body);
  for (const Block block :
       {Block::TransformedData, Block::TransformedParameters, Block::Model, Block::GeneratedQuantities}) {
    for (const Stmt& stmt : program.block(block)) review.statement(stmt);
    if (block == Block::TransformedParameters || block == Block::GeneratedQuantities) {
      review.require_values(program.block(block));
    }
    if (block == Block::Model) review.forget(program.block(block));
  }
}

}  // namespace stanpede::syntax
