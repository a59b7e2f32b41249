#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Makes a loop of each while that counts up to a bound. Its tapes then have a size, and it may be
// parallelised. A short one that can also end early runs on with an idle body, if it is to be differentiated.
std::optional<ir::Program> count_whiles(const ir::Program& program);

}  // namespace stanpede::passes
