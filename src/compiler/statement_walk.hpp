// Visits the statements and expressions of the user's program.
#pragma once

#include "syntax/walk.hpp"

namespace stanpede::compiler {

// Those that the density may run.
template <typename Visit>
void walk_statements(const syntax::Program& program, const Visit& visit) {
  for (const syntax::Function& function : program.functions) for_each_statement(function.body, visit);
  for (const syntax::Block block : {syntax::Block::TransformedParameters, syntax::Block::Model}) {
    for (const syntax::Stmt& stmt : program.block(block)) for_each_statement(stmt, visit);
  }
}

template <typename Visit>
void walk_expressions(const syntax::Stmt& outer, const Visit& visit) {
  for_each_statement(outer, [&](const syntax::Stmt& stmt) {
    for (const syntax::Expr& operand : stmt.operands) for_each_part(operand, visit);
    if (stmt.declaration) for_each_part(stmt.declaration->value, visit);
  });
}

}  // namespace stanpede::compiler
