#include "lower/effects.hpp"

#include <algorithm>

#include "syntax/walk.hpp"

namespace stanpede::lower {

using syntax::Expr;
using syntax::ExprKind;
using syntax::Stmt;
using syntax::StmtKind;

namespace {

void add_assigned(const Expr& place, std::vector<std::string_view>& names) {
  if (place.kind != ExprKind::Tuple) return names.push_back(variable_of(place).name);
  for (const Expr& member : place.operands) add_assigned(member, names);
}

bool is_size_of_variable(const Expr& expr) {
  constexpr std::string_view kSizes[] = {"size", "rows", "cols", "dims", "num_elements", "dim__"};
  return expr.kind == ExprKind::Call && !expr.function && std::ranges::count(kSizes, expr.name) > 0 &&
         expr.operands.front().kind == ExprKind::Variable;
}

}  // namespace

void Effects::add(const Stmt& stmt) {
  const bool broke = breaks;
  for (const Expr& operand : stmt.operands) add(operand);
  for (const Stmt& nested : stmt.body) add(nested);
  switch (stmt.kind) {
    case StmtKind::Declare:
      for (const Expr& size : stmt.declaration->type.sizes) add(size);
      add(stmt.declaration->value);
      break;
    case StmtKind::Assign: add_assigned(stmt.operands.front(), assigned); break;
    case StmtKind::AddTarget:
    case StmtKind::AddJacobian:
    case StmtKind::Tilde: changes_target = true; break;
    case StmtKind::While:
    case StmtKind::For:
    case StmtKind::ForEach: breaks = broke; break;
    case StmtKind::Break: breaks = true; break;
    case StmtKind::Return: returns = true; break;
    default: break;
  }
}

void Effects::add(const Expr& expr) {
  changes_target |= expr.kind == ExprKind::Call && uses_target(expr.name);
  for (const Expr& operand : expr.operands) add(operand);
}

bool Effects::assigns(std::string_view name) const { return std::ranges::count(assigned, name) > 0; }

bool Effects::disturbs(const Expr& expr) const {
  if (expr.kind == ExprKind::Variable) return assigns(expr.name);
  if (is_size_of_variable(expr)) return false;
  return std::ranges::any_of(expr.operands, [&](const Expr& operand) { return disturbs(operand); });
}

bool always_exits(const Stmt& stmt) {
  switch (stmt.kind) {
    case StmtKind::Break:
    case StmtKind::Continue:
    case StmtKind::Return: return true;
    case StmtKind::Block:
    case StmtKind::Profile: return std::ranges::any_of(stmt.body, always_exits);
    case StmtKind::If: return stmt.body.size() == 2 && std::ranges::all_of(stmt.body, always_exits);
    default: return false;
  }
}

bool uses_target(std::string_view function) {
  return function.ends_with("_lp") || function.ends_with("_jacobian");
}

}  // namespace stanpede::lower
