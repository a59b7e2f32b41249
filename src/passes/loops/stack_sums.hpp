#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Where maps add to an acc only at their own index, has them yield its rows instead. The adjoint of a map
// then needs no zeroed memory, and can fuse with the next.
std::optional<ir::Program> stack_sums(const ir::Program& program);

}  // namespace stanpede::passes
