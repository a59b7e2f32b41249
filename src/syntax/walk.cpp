#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

void add_expressions(const SizedType& type, std::vector<const Expr*>& all) {
  for (const Expr& size : type.sizes) all.push_back(&size);
  all.insert(all.end(), {&type.lower, &type.upper, &type.offset, &type.multiplier});
  for (const SizedType& member : type.members) add_expressions(member, all);
}

}  // namespace

const Expr& variable_of(const Expr& place) {
  const bool is_part = place.kind == ExprKind::Index || place.kind == ExprKind::Member;
  return is_part ? variable_of(place.operands.front()) : place;
}

std::vector<const Expr*> expressions_of(const Stmt& stmt) {
  std::vector<const Expr*> all;
  if (stmt.declaration) {
    add_expressions(stmt.declaration->type, all);
    all.push_back(&stmt.declaration->value);
  }
  for (const Expr& operand : stmt.operands) all.push_back(&operand);
  if (stmt.truncation) all.insert(all.end(), {&stmt.truncation->lower, &stmt.truncation->upper});
  return all;
}

void for_each_part(const Expr& e, const std::function<void(const Expr&)>& visit) {
  visit(e);
  for (const Expr& operand : e.operands) for_each_part(operand, visit);
}

void for_each_statement(const Stmt& stmt, const std::function<void(const Stmt&)>& visit) {
  visit(stmt);
  for (const Stmt& inner : stmt.body) for_each_statement(inner, visit);
}

void for_each_statement(const Program& program, const std::function<void(const Stmt&)>& visit) {
  for (const Function& function : program.functions) for_each_statement(function.body, visit);
  for (const std::vector<Stmt>& block : program.blocks) {
    for (const Stmt& stmt : block) for_each_statement(stmt, visit);
  }
}

void for_each_expression(const Program& program, const std::function<void(const Expr&)>& visit) {
  for_each_statement(program, [&](const Stmt& stmt) {
    for (const Expr* e : expressions_of(stmt)) for_each_part(*e, visit);
  });
}

}  // namespace stanpede::syntax
