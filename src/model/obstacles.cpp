// The IR tells which loops stayed sequential. It has no names, so the variables to blame are read off the
// program.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/queries.hpp"
#include "lower/effects.hpp"
#include "model/explanation.hpp"
#include "model/statement_walk.hpp"
#include "targets/gpu/passes/algebra.hpp"

namespace stanpede::model {
namespace {

using syntax::Expr;
using syntax::ExprKind;
using syntax::StmtKind;

// Of all the work, below which a sequential loop is not worth the reader's attention.
constexpr double kLeastShare = 0.02;

bool is_variable(const Expr& expr, std::string_view name) {
  return expr.kind == ExprKind::Variable && expr.name == name;
}

// Whether the loop only adds to the variable, or else touches only the elements at its own counter.
bool keeps_iterations_apart(const syntax::Stmt& loop, std::string_view name) {
  int uses = 0;
  int own_elements = 0;
  int additions = 0;
  walk_expressions(loop, [&](const Expr& expr) {
    uses += is_variable(expr, name);
    own_elements +=
        expr.kind == ExprKind::Index && is_variable(expr.operands.front(), name) &&
        std::ranges::any_of(expr.operands, [&](const Expr& index) { return is_variable(index, loop.name); });
  });
  for_each_statement(loop, [&](const syntax::Stmt& stmt) {
    const bool adds = stmt.op == syntax::Operator::Add || stmt.op == syntax::Operator::Subtract;
    additions += adds && is_variable(variable_of(stmt.operands.front()), name);
  });
  return uses == own_elements || uses == additions;
}

// "x", or "x, y and z".
std::string carried_variables(const syntax::Stmt& loop, const lower::Effects& effects) {
  std::set<std::string_view> names(effects.assigned.begin(), effects.assigned.end());
  for_each_statement(loop, [&](const syntax::Stmt& stmt) {
    if (stmt.declaration) names.erase(stmt.declaration->name);
  });
  std::set<std::string_view> suspects = names;
  std::erase_if(suspects, [&](std::string_view name) { return keeps_iterations_apart(loop, name); });
  walk_expressions(loop, [&](const Expr& expr) {
    if (expr.kind == ExprKind::Target) suspects.insert("target()");
  });
  if (!suspects.empty()) names = std::move(suspects);

  std::string text;
  for (const std::string_view name : names) {
    text.append(text.empty() ? "" : name == *names.rbegin() ? " and " : ", ").append(name);
  }
  return text;
}

// Of several loops on one line, the last.
const syntax::Stmt* loop_at(const syntax::Program& program, int line) {
  const syntax::Stmt* found = nullptr;
  walk_statements(program, [&](const syntax::Stmt& stmt) {
    const bool is_loop =
        stmt.kind == StmtKind::For || stmt.kind == StmtKind::ForEach || stmt.kind == StmtKind::While;
    if (is_loop && stmt.where.line == line) found = &stmt;
  });
  return found;
}

std::string why_sequential(const syntax::Program& program, const ir::Stmt& stmt) {
  const syntax::Stmt* loop = loop_at(program, stmt.line);
  if (!loop) return "a built-in function or transform here works step by step";
  lower::Effects effects;
  effects.add(loop->body.front());
  const std::string variables = carried_variables(*loop, effects);
  std::string text = "the loop is sequential: ";
  if (stmt.op == ir::Op::While) {
    text += loop->kind == StmtKind::While ? "its length is not known when it starts" : "it may end early";
    return variables.empty() ? text : text + ", and it carries " + variables;
  }
  if (variables.empty() || stmt.results.empty()) return text + "what it prints or calls must happen in order";
  return text + "it carries " + variables + " from one iteration to the next";
}

std::string parallel_around(const ir::Stmt& stmt) {
  double width = 1;
  for (const ir::Stmt* outer = analysis::enclosing_loop(stmt.parent); outer;
       outer = analysis::enclosing_loop(outer->parent)) {
    if (outer->op == ir::Op::Map) width *= analysis::likely_count(outer->operands[0]);
  }
  return width > 1 ? fmt::format(", but {:.0f} runs of it go side by side", width) : "";
}

// Empty if a GPU can do it.
std::string why_on_host(const ir::Stmt& stmt) {
  switch (stmt.op) {
    case ir::Op::Call:
      return fmt::format("the call of {} is not expanded in place, so it runs on the host",
                         stmt.callee->name);
    case ir::Op::Print: return stmt.site->kind == ir::Site::Kind::Output ? "print runs on the host" : "";
    case ir::Op::Routine:
      if (!targets::gpu::has_algebra_form(*stmt.routine)) {
        return fmt::format("the routine {} has no GPU form, so it runs on the host", stmt.routine->name);
      }
      if (!stmt.parent->owner) return "";
      return fmt::format("the routine {} is in a loop or branch, so the host runs or starts it",
                         stmt.routine->name);
    default: return "";
  }
}

}  // namespace

std::vector<Obstacle> find_obstacles(const syntax::Program& program, const ir::Program& density) {
  const ir::Block& body = *density.entry().body;
  const double least_work = kLeastShare * work_of(density);
  std::map<int, std::string> sequential;
  std::set<std::pair<int, std::string>> all;
  ir::walk(body, [&](const ir::Stmt& stmt) {
    if (std::string why = why_on_host(stmt); !why.empty()) all.emplace(stmt.line, std::move(why));
    if (stmt.op != ir::Op::Loop && stmt.op != ir::Op::While) return;
    if (analysis::cost_of(stmt) * analysis::frequency(stmt.parent, &body) < least_work) return;
    sequential.emplace(stmt.line, why_sequential(program, stmt) + parallel_around(stmt));
  });
  all.insert(sequential.begin(), sequential.end());

  std::vector<Obstacle> obstacles;
  for (const auto& [line, text] : all) obstacles.push_back({line, text});
  return obstacles;
}

}  // namespace stanpede::model
