#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Reverse-mode differentiation. The program must have one real result. The new one gives that result, then
// its derivative by each parameter. reverse/differentiator.hpp explains the method.
ir::Program reverse_mode(const ir::Program& program);

}  // namespace stanpede::passes
