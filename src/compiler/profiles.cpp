#include <algorithm>

#include "compiler/explanation.hpp"
#include "compiler/statement_walk.hpp"

namespace stanpede::compiler {
namespace {

// The statement's own lines, and those of the functions that it calls.
void add_lines(const syntax::Stmt& outer, std::set<const syntax::Function*>& called, std::set<int>& lines) {
  for_each_statement(outer, [&](const syntax::Stmt& stmt) { lines.insert(stmt.where.line); });
  walk_expressions(outer, [&](const syntax::Expr& expr) {
    if (expr.present()) lines.insert(expr.where.line);
    if (expr.function && called.insert(expr.function).second) add_lines(expr.function->body, called, lines);
  });
}

double seconds_on(const std::set<int>& lines, const targets::KernelReport& kernel) {
  double on_lines = 0;
  double on_any_line = 0;
  for (const auto& [line, work] : kernel.work) {
    on_lines += lines.contains(line) ? work : 0;
    on_any_line += line > 0 ? work : 0;
  }
  return on_lines > 0 ? kernel.seconds * on_lines / on_any_line : 0;
}

}  // namespace

std::vector<ProfileTime> time_profiles(const syntax::Program& program,
                                       const std::vector<targets::KernelReport>& kernels) {
  std::map<std::string, std::set<int>> lines_by_name;
  walk_statements(program, [&](const syntax::Stmt& stmt) {
    std::set<const syntax::Function*> called;
    if (stmt.kind == syntax::StmtKind::Profile) add_lines(stmt, called, lines_by_name[stmt.name]);
  });
  std::vector<ProfileTime> profiles;
  for (const auto& [name, lines] : lines_by_name) {
    double seconds = 0;
    for (const targets::KernelReport& kernel : kernels) seconds += seconds_on(lines, kernel);
    profiles.push_back({name, seconds});
  }
  return profiles;
}

}  // namespace stanpede::compiler
