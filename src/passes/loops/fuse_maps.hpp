#pragma once

#include <optional>

#include "passes/simplify/simplify.hpp"

namespace stanpede::passes {

// Fuses maps of one block that have the same length: siblings, and producers with the consumers that read
// them at their own index. While derivatives are pending, a map that would need no second sweep is kept apart
// from one that does.
// Ifs on the same condition are fused likewise.
std::optional<ir::Program> fuse_maps(const ir::Program& program, Phase phase);

}  // namespace stanpede::passes
