// Visits to the parts of a tree, each whole before what it holds, in the order of the text.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "syntax/ast.hpp"

namespace stanpede::syntax {

// The variable of which a place such as `a[i].2` is a part. Of any other expression, its innermost container.
const Expr& variable_of(const Expr& place);

// A chain's links, from the outermost in: the operators of a + b - c, the choices of a ? b : c ? d : e, and
// the Ifs of else-ifs. A chain may be too long for a function with a large frame to recurse along it.
template <class Node>
std::vector<Node*> chain_of(Node& outermost) {
  std::vector<Node*> links{&outermost};
  for (;;) {
    Node* next = nullptr;
    if constexpr (std::is_same_v<const Node, const Stmt>) {
      if (links.back()->body.size() == 2) next = &links.back()->body.back();
    } else {
      next = &links.back()->operands[outermost.kind == ExprKind::Binary ? 0 : 2];
    }
    if (!next || next->kind != outermost.kind) return links;
    links.push_back(next);
  }
}

// The statement's own expressions, with a declaration's sizes and bounds, Absent ones too; not its body's.
std::vector<const Expr*> expressions_of(const Stmt& stmt);

void for_each_part(const Expr& e, const std::function<void(const Expr&)>& visit);
void for_each_statement(const Stmt& stmt, const std::function<void(const Stmt&)>& visit);

// In the functions and in every block.
void for_each_statement(const Program& program, const std::function<void(const Stmt&)>& visit);
void for_each_expression(const Program& program, const std::function<void(const Expr&)>& visit);

}  // namespace stanpede::syntax
