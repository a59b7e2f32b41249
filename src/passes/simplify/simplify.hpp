// Rebuilds the program through the builder, which folds what other passes have uncovered. It also drops loops
// that never run and carries that never change, and gives induction variables and repeated terms their closed
// form.
//
//   %end: i32 = loop 100, 0 (%i: i32, %at: i32) {      loop 100 (%i: i32) {
//     %y: f64 = index %x, %at                            %at: i32 = mul %i, 3
//     add_to %sum, %y                              =>    %y: f64 = index %x, %at
//     %next: i32 = add %at, 3                            add_to %sum, %y
//     yield %next                                      }
//   }
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Whether the program is still to be differentiated. If not, custom derivatives go, and arithmetic may be
// speculated.
enum class Phase : uint8_t { BeforeAd, AfterAd };

ir::Program simplify(const ir::Program& program, Phase phase);

}  // namespace stanpede::passes
