// Which work depends on the data alone, and which of its values are worth keeping.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "analysis/dataflow.hpp"
#include "analysis/linearity.hpp"
#include "analysis/uses.hpp"

namespace stanpede::analysis {

// A value is *fixed* if the data settles it, given the indexes of the loops around it.
class BindingTimes {
 public:
  explicit BindingTimes(const ir::Function& function);

  bool is_fixed(const ir::Value* value) const { return !varies_[value]; }
  // For a statement without blocks.
  bool is_fixed(const ir::Stmt& stmt) const;
  // Whether the data settles how often the statement runs, and how often its blocks do.
  bool runs_as_fixed(const ir::Stmt& stmt) const { return !uncertain_.contains(&stmt); }
  bool has_fixed_control(const ir::Stmt& stmt) const { return !uncertain_blocks_.contains(&stmt); }

  // The fixed values that the rest of the program should look up, not compute.
  const std::vector<const ir::Value*>& kept() const { return kept_; }
  bool has_fixed_checks() const { return has_fixed_checks_; }

  // Where a kept value goes, if all that matters of it is its sum over the loops around it. It then has no
  // table.
  std::optional<LinearExit> summed_into(const ir::Value* value) const;

  // The loops whose indexes key a kept value's table, outermost first.
  std::vector<const ir::Stmt*> keys(const ir::Value* value) const;

 private:
  bool propagate(const ir::Block& block, bool uncertain);
  void want_inputs(const ir::Stmt& stmt);
  void want(const ir::Value* value);
  bool is_worth_keeping(const ir::Value* value);
  double weight(const ir::Value* value);

  Uses uses_;
  LinearExits exits_;
  ValueSet varies_;
  std::unordered_set<const ir::Stmt*> uncertain_;  // whether they run depends on a parameter
  std::unordered_set<const ir::Stmt*> uncertain_blocks_;
  ValueSet wanted_;
  std::unordered_map<const ir::Value*, double> weights_;
  std::vector<const ir::Value*> kept_;
  bool has_fixed_checks_ = false;
};

}  // namespace stanpede::analysis
