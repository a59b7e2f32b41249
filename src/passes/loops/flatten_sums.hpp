#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Makes a density's result one acc, and has every partial sum and branch add its terms straight to that.
// Their cotangent is then known before they run, so reverse mode gives each a single body.
ir::Program flatten_sums(const ir::Program& density);

}  // namespace stanpede::passes
