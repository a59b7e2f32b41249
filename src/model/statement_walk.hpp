// Visits the statements and expressions of the user's program.
#pragma once

#include "syntax/ast.hpp"

namespace stanpede::model {

// Each visit comes before those of what is nested in it.
template <typename Visit>
void walk_statements(const syntax::Stmt& stmt, const Visit& visit) {
  visit(stmt);
  for (const syntax::Stmt& nested : stmt.body) walk_statements(nested, visit);
}

// Those that the density may run.
template <typename Visit>
void walk_statements(const syntax::Program& program, const Visit& visit) {
  for (const syntax::Function& function : program.functions) walk_statements(function.body, visit);
  for (const syntax::Block block : {syntax::Block::TransformedParameters, syntax::Block::Model}) {
    for (const syntax::Stmt& stmt : program.block(block)) walk_statements(stmt, visit);
  }
}

template <typename Visit>
void walk_expressions(const syntax::Expr& expr, const Visit& visit) {
  visit(expr);
  for (const syntax::Expr& operand : expr.operands) walk_expressions(operand, visit);
}

template <typename Visit>
void walk_expressions(const syntax::Stmt& outer, const Visit& visit) {
  walk_statements(outer, [&](const syntax::Stmt& stmt) {
    for (const syntax::Expr& operand : stmt.operands) walk_expressions(operand, visit);
    if (stmt.declaration) walk_expressions(stmt.declaration->value, visit);
  });
}

}  // namespace stanpede::model
