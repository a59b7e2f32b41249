// Loop-invariant code motion for whole maps, sums and routines. The builder does the same for scalars.
//
//   map 100 (%i: i32) {                        %l: f64[9][9] = routine cholesky %a
//     %l: f64[9][9] = routine cholesky %a  =>  map 100 (%i: i32) {
//     ...                                        ...
//   }                                          }
//
// Work leaves only a loop that surely runs, so that no check is made which the program would have skipped.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Works in place. True if anything moved.
bool hoist_invariants(ir::Program& program);

}  // namespace stanpede::passes
