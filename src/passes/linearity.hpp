// Follows a scalar through sums, to learn whether it is only ever added on to something.
#pragma once

#include <optional>

#include "passes/analysis.hpp"

namespace stanpede::passes {

// Where a value leaves its block: into an outer acc or, if that is null, as a yield.
struct LinearExit {
  const ir::Value* acc = nullptr;
  int yield = 0;
  double factor = 1;
};

// The exit, if the value's one effect is that `factor` times it is added there, whichever branches are taken.
// It may then be replaced by zero, and added there separately.
std::optional<LinearExit> linear_exit(const ir::Value* source, const Uses& uses);

}  // namespace stanpede::passes
