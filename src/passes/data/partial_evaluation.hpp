// Partial evaluation: the work that depends on the data alone is done once, while compiling. Its checks go,
// its arrays become data, and its costly scalars and running offsets become tables over the loops around
// them.
//
//   %y: f64[100] = data            %log_y: f64[100] = data
//   map 100 (%i: i32) {            map 100 (%i: i32) {
//     %a: f64 = index %y, %i   =>    %b: f64 = index %log_y, %i
//     %ok: bool = lt 0.0, %a         %c: f64 = mul %beta, %b
//     check %ok                      add_to %lp, %c
//     %b: f64 = log %a             }
//     %c: f64 = mul %beta, %b
//     add_to %lp, %c
//   }
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Gives nothing if there is no such work, or if one of the checks fails, since that must then happen in its
// turn.
std::optional<ir::Program> partially_evaluate(const ir::Program& program, const ir::Evaluator& evaluate);

}  // namespace stanpede::passes
