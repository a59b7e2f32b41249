#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Where a long map computes something costly from one integer of few values, such as a count or a group,
// computes it once for each value and looks it up.
std::optional<ir::Program> memoise(const ir::Program& program);

}  // namespace stanpede::passes
