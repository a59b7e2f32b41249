#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Removes, in place and from either form, the statements, carries, accs, tapes and functions that nothing
// needs.
void remove_dead_code(ir::Program& program);

}  // namespace stanpede::passes
