#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Moves invariant maps, sums and routines out of loops that surely run, in place; the builder lifts only
// scalars. True if anything moved.
bool hoist_invariants(ir::Program& program);

}  // namespace stanpede::passes
