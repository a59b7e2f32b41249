// Cuts a density into shares that add up to it, for devices that each hold a part of the data.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Whether a statement of a density, fused but not yet differentiated, is a sum over rows of data that can be
// cut.
bool has_independent_rows(const ir::Stmt& stmt);

// Share `index` of `count`: its range of each such sum, with only those rows of the data. The other terms of
// the density go to share 0, but their checks, and whatever the rows need, are repeated in every share.
ir::Program shard_rows(const ir::Program& density, int index, int count);

}  // namespace stanpede::passes
