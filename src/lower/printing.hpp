// The text of print, reject and the library's checks, with containers written as Stan writes them.
#pragma once

#include <span>

#include "lower/value.hpp"

namespace stanpede::lower {

void print_line(Emitter& emitter, std::span<const Value> pieces);

// Ends the run with this message unless the condition holds. Only a condition of false may show containers.
void fail_unless(Emitter& emitter, ir::Site::Kind kind, ir::Value* condition, std::span<const Value> pieces);

// The message of the next check, with these pieces added.
Message continued(Emitter& emitter, Message start, std::span<const Value> pieces);

}  // namespace stanpede::lower
