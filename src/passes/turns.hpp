// Where a function of one real may have a narrow peak, which samples of its values would miss.
//
// exp(g) and 1 / g peak where g turns round, and z * z, |z| or tanh(z) have their whole shape where z crosses
// zero. The signs of g' and of z tell on which side of such a place a point lies, however far from it.
#pragma once

#include "passes/forward_mode.hpp"

namespace stanpede::passes {

// Builds a block that no statement owns at the builder's current place, and gives a hash of those signs: the
// constant 0 if there are none. The block's argument is the real.
ir::Value* hash_of_turns(ForwardMode& mode, const ir::Block& block, ir::Builder& builder, ir::Value* x);

}  // namespace stanpede::passes
