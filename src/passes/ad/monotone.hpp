// Whether what a function compares is monotone in time, between the turning points that count as its switches
// (switches.hpp). Equal outcomes at the two ends of a step then show that there is no switch between them.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// The block's first argument is the time, and the others are the state. Comparisons of the state are left
// out.
bool compares_monotone_values(const ir::Function& function, const ir::Block& block);

}  // namespace stanpede::passes
