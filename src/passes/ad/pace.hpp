// How fast a function of time and state nears a narrow pulse, which samples of its values would miss.
//
// Far from its peak, exp(g) is flat, but g is not: at its present slope, g would reach zero within the time
// |g / g'|. The inverse of such a time is a pace. A step that is no longer than that time cannot pass the
// pulse unseen, and about ten of them reach one that is a thousand times as far as it is wide.
#pragma once

#include "passes/ad/forward_mode.hpp"

namespace stanpede::passes {

// About the greatest pace within a block that no statement owns, as its arguments move by the tangents. The
// first argument is the time, and the others are the state. It is the constant 0 if nothing can make a pulse.
ir::Value* find_pace(ForwardMode& mode, const ir::Block& block, ir::Builder& builder, const ir::Values& args,
                     const ir::Values& tangents);

}  // namespace stanpede::passes
