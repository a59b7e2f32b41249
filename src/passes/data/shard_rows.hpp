// Divides a density into shards that add up to it, for devices that each hold some rows of the data. This is
// the second of two shards:
//
//   %y: f64[1000] = data          %later_y: f64[500] = data
//   map 1000 (%i: i32) {          map 500 (%i: i32) {
//     %a: f64 = index %y, %i  =>    %a: f64 = index %later_y, %i
//     ...                           ...
//     add_to %lp, %term             add_to %lp, %term
//   }                             }
//   add_to %lp, %prior
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Whether a statement of a density, fused but not yet differentiated, is a sum over rows of data that can be
// sharded.
bool has_independent_rows(const ir::Stmt& stmt);

// Shard `index` of `count`: its range of each such sum, with only those rows of the data. The other terms of
// the density go to shard 0, but their checks, and whatever the rows need, are repeated in every shard.
ir::Program shard_rows(const ir::Program& density, int index, int count);

}  // namespace stanpede::passes
