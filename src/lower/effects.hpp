// What a statement may do, judged from its text alone.
#pragma once

#include <string_view>
#include <vector>

#include "syntax/ast.hpp"

namespace stanpede::lower {

struct Effects {
  std::vector<std::string_view> assigned;
  bool changes_target = false;
  bool breaks = false;  // out of a loop around the statement
  bool returns = false;

  void add(const syntax::Stmt& stmt);
  void add(const syntax::Expr& expr);
  bool assigns(std::string_view name) const;
  // Whether the assignments may change the expression's value. They never change a size.
  bool disturbs(const syntax::Expr& expr) const;
};

// Whether every path through the statement ends in break, continue or return.
bool always_exits(const syntax::Stmt& stmt);

// Whether a function of this name may read and change the target.
bool uses_target(std::string_view function);

}  // namespace stanpede::lower
