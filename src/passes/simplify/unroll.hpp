// Turns work on a few elements into scalar code, which stays in registers and needs no tape of arrays.
//
//   %y: f64[2] = map 2 (%i: i32) {      %a0: f64 = index %x, 0
//     %a: f64 = index %x, %i            %b0: f64 = exp %a0
//     %b: f64 = exp %a              =>  %a1: f64 = index %x, 1
//     yield %b                          %b1: f64 = exp %a1
//   }                                   %y: f64[2] = pack %b0, %b1
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Unrolls maps and loops of a few iterations, and makes plain sums of accs that then need none.
std::optional<ir::Program> unroll_short_loops(const ir::Program& program);

// Passes short vectors through loops and branches as their elements. This hides `a[i] += v`, so parallelise
// loops first.
std::optional<ir::Program> unpack_short_vectors(const ir::Program& program);

}  // namespace stanpede::passes
