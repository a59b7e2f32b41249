// Follows a scalar through sums, to learn whether it is only ever added on to something.
#pragma once

#include <optional>
#include <unordered_map>

#include "analysis/uses.hpp"

namespace stanpede::analysis {

// Where a value leaves its block: into an outer acc or, if that is null, as a yield.
struct LinearExit {
  const ir::Value* acc = nullptr;
  int yield = 0;
  double factor = 1;
};

class LinearExits {
 public:
  LinearExits(const ir::Function& function, const Uses& uses);

  // The exit, if the value's one effect is that `factor` times it is added there, whichever branches are
  // taken. It may then be replaced by zero, and added there separately.
  std::optional<LinearExit> of(const ir::Value* source) const;

 private:
  const Uses& uses_;
  std::vector<int> places_;  // of each statement in its block
  // The terms of a long sum share the rest of its way, so that is followed only once.
  mutable std::unordered_map<const ir::Value*, std::optional<LinearExit>> known_;
};

}  // namespace stanpede::analysis
