#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Does the work that depends on the data alone, once: its checks go, its arrays become data, and its costly
// scalars and running offsets become tables over the loops around them. Gives nothing if there is no such
// work, or if one of the checks fails, since that must then happen in its turn.
std::optional<ir::Program> partially_evaluate(const ir::Program& program, const ir::Evaluator& evaluate);

}  // namespace stanpede::passes
