// Which parameters each value may depend on. The order of statements is ignored, so this can overstate.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "syntax/ast.hpp"

namespace stanpede::syntax {

// The variable that x, x[i] or x.1 is a part of; null for any other expression.
const Expr* variable_behind(const Expr& e);

// Whether it is a call such as size(x), which does not look at the values.
bool asks_only_size(const Expr& e);

// The value of a literal, with its sign.
std::optional<double> literal_value(const Expr& e);

class Flow {
 public:
  using Names = std::set<std::string>;

  // A statement that runs for each gradient, and the function that holds it, or null.
  struct Step {
    const Stmt* stmt;
    const Function* scope;
  };

  explicit Flow(const Program& program);

  const std::vector<Step>& steps() const { return steps_; }
  Names parameters_in(const Expr& e, const Function* scope) const;
  // Whether the value may be anything but a linear function of the parameters.
  bool is_curved(const Expr& e, const Function* scope) const;

 private:
  using Variable = std::pair<const Function*, std::string>;
  struct Facts {
    Names parameters;
    bool curved = false;
  };

  void add_steps(const Stmt& stmt, const Function* scope);
  void follow(const Step& step);
  void store(const Expr& place, const Function* scope, const Facts& facts);
  void store(const Variable& variable, const Facts& facts);
  Facts facts_of(const Expr& e, const Function* scope) const;

  std::vector<Step> steps_;
  std::set<const Function*> called_;
  std::map<Variable, Facts> facts_;
  bool changed_ = false;
};

}  // namespace stanpede::syntax
