// Which statements of a block must stay ahead of which.
#pragma once

#include <vector>

#include "analysis/uses.hpp"

namespace stanpede::analysis {

struct Dependence {
  int on;            // a position in the block
  bool elementwise;  // from each iteration of a map, or side of an if, only to the same one of another
};

// For each statement, the earlier ones that it must follow. Checks that reject a point may pass one another.
std::vector<std::vector<Dependence>> dependences_in(const ir::Block& block, const Uses& uses);

}  // namespace stanpede::analysis
