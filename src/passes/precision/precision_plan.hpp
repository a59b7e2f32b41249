// Which parts of a gradient can be computed in float32, and gain by it.
//
// A nest is a loop or a routine that no loop holds. It is demoted as a whole, or not at all. What lies
// between the nests runs only once, and stays in float64.
#pragma once

#include <unordered_set>

#include "analysis/dataflow.hpp"
#include "ir/ir.hpp"

namespace stanpede::passes {

struct DemotionLimits {
  // Rounding errors pile up along a recurrence, so one with more steps stays in float64.
  int longest_recurrence = 1024;
  // If the device has none, all is demoted that can be, however seldom it runs.
  bool has_float64 = true;
};

class PrecisionPlan {
 public:
  // Takes a gradient in value form, whose first result is the log density.
  PrecisionPlan(const ir::Function& gradient, DemotionLimits limits);

  bool is_demoted(const ir::Stmt& nest) const { return demoted_.contains(&nest); }
  // Of the reals in an acc or a tape.
  ir::Scalar scalar_of(const ir::Value* container) const {
    return narrow_.contains(container) ? ir::Scalar::F32 : ir::Scalar::F64;
  }
  // If not, an error in the value can only make a trajectory less efficient.
  bool affects_log_density(const ir::Value* value) const { return in_log_density_[value]; }
  // Of the gradient's work.
  double demoted_share() const { return demoted_share_; }

 private:
  void choose_nests(const ir::Function& gradient, DemotionLimits limits);
  void choose_containers(const ir::Function& gradient);

  analysis::ValueSet in_log_density_;
  std::unordered_set<const ir::Stmt*> demoted_;
  std::unordered_set<const ir::Value*> narrow_;
  double demoted_share_ = 0;
};

}  // namespace stanpede::passes
