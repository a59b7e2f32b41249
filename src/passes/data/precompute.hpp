#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Where an inner loop applies a costly function to elements of an outer array, such as the log of a mixture's
// weights for each row, applies it to the whole array beforehand.
std::optional<ir::Program> precompute(const ir::Program& program);

}  // namespace stanpede::passes
