#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Computes a map's elements where they are read, at any index and in any block, wherever that costs no more
// than storing them. Slices and transposes always vanish.
std::optional<ir::Program> inline_producers(const ir::Program& program);

}  // namespace stanpede::passes
