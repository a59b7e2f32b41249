#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Whether the program is still to be differentiated. If not, custom derivatives go, and arithmetic may be
// speculated.
enum class Phase : uint8_t { BeforeAd, AfterAd };

// Rebuilds the program through the builder. Also drops loops that never run and carries that never change,
// and gives counters and repeated terms their closed form.
ir::Program simplify(const ir::Program& program, Phase phase);

}  // namespace stanpede::passes
