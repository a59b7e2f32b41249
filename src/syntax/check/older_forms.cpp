// Rewrites the functions and forms that Stan has removed. A user's own function or variable of the same name
// wins.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "syntax/check/checker.hpp"

namespace stanpede::syntax {
namespace {

struct Renaming {
  std::string_view older;
  std::string_view today;
};

constexpr Renaming kFunctions[] = {{"fabs", "abs"},
                                   {"multiply_log", "lmultiply"},
                                   {"binomial_coefficient_log", "lchoose"},
                                   {"cov_exp_quad", "gp_exp_quad_cov"}};

constexpr Renaming kSuffixes[] = {
    {"_cdf_log", "_lcdf"}, {"_ccdf_log", "_lccdf"}, {"_log", "_lpdf"}, {"_log", "_lpmf"}};

Expr constant(Base base, int value, const Location& where) {
  return {.kind = base == Base::Int ? ExprKind::Int : ExprKind::Real,
          .where = where,
          .int_value = value,
          .real_value = static_cast<double>(value),
          .type = {base},
          .data_only = true};
}

// Replaces `e` by `e op right`, for scalars.
void combine(Expr& e, Operator op, Expr right, Base result) {
  Expr whole{
      .kind = ExprKind::Binary, .op = op, .where = e.where, .type = {result}, .data_only = e.data_only};
  whole.operands.push_back(std::move(e));
  whole.operands.push_back(std::move(right));
  e = std::move(whole);
}

Expr node(ExprKind kind, Type type, std::string name, std::vector<Expr> operands, const Expr& origin) {
  return {.kind = kind,
          .where = origin.where,
          .name = std::move(name),
          .operands = std::move(operands),
          .type = std::move(type),
          .data_only = origin.data_only};
}

// {to_vector(rows[i__]) for i__ in 1:size(rows)}
Expr as_vectors(const Expr& rows) {
  const Expr index = node(ExprKind::Variable, {Base::Int}, "i__", {}, rows);
  const Expr row = node(ExprKind::Index, {Base::RowVector}, {}, {rows, index}, rows);
  return node(ExprKind::ArrayFor, {Base::Vector, 1}, index.name,
              {node(ExprKind::Call, {Base::Vector}, "to_vector", {row}, rows),
               constant(Base::Int, 1, rows.where), node(ExprKind::Call, {Base::Int}, "size", {rows}, rows)},
              rows);
}

bool is_call(const Expr& e, std::string_view name, size_t arguments) {
  return e.kind == ExprKind::Call && e.name == name && e.operands.size() == arguments;
}

bool is_log_density(const Expr& e) { return e.kind == ExprKind::Variable && e.name == "lp__"; }

Expr& first_term(Expr& e) {
  const bool sum = e.kind == ExprKind::Binary && (e.op == Operator::Add || e.op == Operator::Subtract);
  return sum ? first_term(e.operands[0]) : e;
}

bool calls_jacobian_function(const Expr& e) {
  return (e.kind == ExprKind::Call && e.name.ends_with("_jacobian")) ||
         std::ranges::any_of(e.operands, calls_jacobian_function);
}

bool adjusts_jacobian(const Stmt& stmt) {
  return stmt.kind == StmtKind::AddJacobian ||
         (stmt.declaration && calls_jacobian_function(stmt.declaration->value)) ||
         std::ranges::any_of(stmt.operands, calls_jacobian_function) ||
         std::ranges::any_of(stmt.body, adjusts_jacobian);
}

}  // namespace

void Checker::modernize(Stmt& stmt) {
  std::vector<Expr>& operands = stmt.operands;
  if (stmt.kind == StmtKind::Call && is_call(operands[0], "increment_log_prob", 1) &&
      !overloads_.user_has(operands[0].name)) {
    older_.record(stmt.where, "increment_log_prob");
    stmt.kind = StmtKind::AddTarget;
    operands = std::exchange(operands[0].operands, {});
  } else if (stmt.kind == StmtKind::Assign && stmt.op == Operator::None && is_log_density(operands[0]) &&
             is_log_density(first_term(operands[1]))) {
    older_.record(stmt.where, "lp__");
    stmt.kind = StmtKind::AddTarget;
    first_term(operands[1]) = constant(Base::Real, 0, stmt.where);
    operands.erase(operands.begin());
  } else if (stmt.kind == StmtKind::AddJacobian && find_variable("jacobian")) {
    stmt.kind = StmtKind::Assign;
    stmt.op = Operator::Add;
    operands.insert(operands.begin(),
                    Expr{.kind = ExprKind::Variable, .where = stmt.where, .name = "jacobian"});
  }
}

void Checker::modernize(Expr& e) {
  const bool reads_target = is_call(e, "get_lp", 0);
  if ((!reads_target && !is_call(e, "if_else", 3)) || overloads_.user_has(e.name)) return;
  older_.record(e.where, std::exchange(e.name, {}));
  e.kind = reads_target ? ExprKind::Target : ExprKind::Conditional;
  // if_else gave a real even for two ints.
  if (!reads_target) combine(e.operands[1], Operator::Multiply, constant(Base::Real, 1, e.where), Base::Real);
}

std::string Checker::todays_name(const std::string& name) const {
  if (overloads_.has(name)) return name;
  for (const auto& [older, today] : kFunctions) {
    if (name == older) return std::string(today);
  }
  for (const auto& [older, today] : kSuffixes) {
    if (!name.ends_with(older)) continue;
    std::string renamed = name.substr(0, name.size() - older.size()).append(today);
    if (overloads_.has(renamed)) return renamed;
  }
  return name;
}

// The arguments are checked.
void Checker::modernize_call(Expr& call, const std::string& name) {
  older_.record(call.where, std::exchange(call.name, name));
  // fabs gave reals for ints, and abs does not.
  if (is_call(call, "abs", 1) && call.operands[0].type.base == Base::Int) {
    call.name = "hypot";
    call.operands.push_back(constant(Base::Real, 0, call.where));
  }
  for (Expr& points : call.operands) {
    if (name == "gp_exp_quad_cov" && points.type == Type{Base::RowVector, 1}) points = as_vectors(points);
  }
}

// A real as a condition was true unless it was zero.
void Checker::compare_with_zero(Expr& e) {
  older_.record(e.where, "a real as a condition");
  combine(e, Operator::NotEqual, constant(Base::Real, 0, e.where), Base::Int);
}

// The suffix meant nothing before `jacobian +=` existed, and such a function could be called anywhere.
bool Checker::is_older_jacobian_function(const Expr& call) {
  if (!call.function || adjusts_jacobian(call.function->body)) return false;
  older_.record(call.where, fmt::format("'{}' as a plain function", call.name));
  return true;
}

}  // namespace stanpede::syntax
