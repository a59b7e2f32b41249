#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::targets::cpu {

// Where a map computes a transcendental function just as an earlier map of its length did, as the adjoint of
// a sum of exponentials does, has the first store its values for the second. A GPU would rather compute them
// again.
std::optional<ir::Program> reuse_elements(const ir::Program& program);

}  // namespace stanpede::targets::cpu
