// Loop fusion. Maps of one block that have the same trip count become one, so that what passes between them
// is never stored. A map fuses with one that it does not depend on, and with one whose result it reads only
// at its own index. Ifs on the same condition are fused likewise.
//
//   %y: f64[100] = map 100 (%i: i32) {      map 100 (%i: i32) {
//     %a: f64 = index %x, %i                  %a: f64 = index %x, %i
//     %b: f64 = exp %a                  =>    %b: f64 = exp %a
//     yield %b                                add_to %sum, %b
//   }                                       }
//   map 100 (%j: i32) {
//     %c: f64 = index %y, %j
//     add_to %sum, %c
//   }
//
// Before differentiation, a map that reverse mode need not run again is kept apart from one that it must.
#pragma once

#include <optional>

#include "passes/simplify/simplify.hpp"

namespace stanpede::passes {

std::optional<ir::Program> fuse_maps(const ir::Program& program, Phase phase);

}  // namespace stanpede::passes
