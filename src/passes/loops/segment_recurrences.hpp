// A loop over all rows often holds many short recurrences, one for each subject or series, and only the data
// says which rows belong together.
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Segmenting adds work. On a CPU that pays only where each iteration is costly.
enum class Recurrences : uint8_t { WithSolvers, Long };

// Makes such a loop a map over its segments (see segments.hpp). Each loops over its own iterations, and
// carries only its own rows of each array. Nothing if no loop changes.
std::optional<ir::Program> segment_recurrences(const ir::Program& program, Recurrences which);

}  // namespace stanpede::passes
