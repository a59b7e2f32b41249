// Makes a loop of each `while` that counts up to a bound. With a trip count, its tapes have a size, and it
// may be parallelised.
//
//   %k: i32, %y: f64 = while true, 0, %x (%i: i32, %a: f64) {
//     %b: f64 = sin %a
//     %j: i32 = add %i, 1
//     %go: bool = lt %j, 50
//     yield %go, %j, %b
//   }
// =>
//   %k: i32, %y: f64 = loop 50, 0, %x (%n: i32, %i: i32, %a: f64) {
//     %b: f64 = sin %a
//     %j: i32 = add %i, 1
//     yield %j, %b
//   }
//
// A short `while` that can also end early becomes a loop too, if it is to be differentiated. Its remaining
// iterations then do nothing.
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

std::optional<ir::Program> count_whiles(const ir::Program& program);

}  // namespace stanpede::passes
