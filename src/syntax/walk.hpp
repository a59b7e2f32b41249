// Visits to the parts of a tree, each whole before what it holds, in the order of the text.
#pragma once

#include <functional>
#include <vector>

#include "syntax/ast.hpp"

namespace stanpede::syntax {

// The variable of which a place such as `a[i].2` is a part. Of any other expression, its innermost container.
const Expr& variable_of(const Expr& place);

// The statement's own expressions, with a declaration's sizes and bounds, Absent ones too; not its body's.
std::vector<const Expr*> expressions_of(const Stmt& stmt);

void for_each_part(const Expr& e, const std::function<void(const Expr&)>& visit);
void for_each_statement(const Stmt& stmt, const std::function<void(const Stmt&)>& visit);

// In the functions and in every block.
void for_each_statement(const Program& program, const std::function<void(const Stmt&)>& visit);
void for_each_expression(const Program& program, const std::function<void(const Expr&)>& visit);

}  // namespace stanpede::syntax
