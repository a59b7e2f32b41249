#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Whether the program is still to be differentiated. If not, stated derivatives go, and arithmetic may be
// speculated.
enum class Derivatives : uint8_t { Pending, Settled };

// Rebuilds the program through the builder. Also drops loops that never run and carries that never change,
// and gives counters and repeated terms their closed form.
ir::Program simplify(const ir::Program& program, Derivatives derivatives);

}  // namespace stanpede::passes
