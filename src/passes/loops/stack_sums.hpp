// Reverse mode turns each read of an array into an addition to an accumulator. Where a map adds only at its
// own index, this pass has it yield the elements instead. The map then needs no zeroed memory, and can fuse
// with the one that reads its result.
//
//   %sums: acc f64[100] = new_acc %zeros      %g: f64[100] = map 100 (%i: i32) {
//   map 100 (%i: i32) {                         ...
//     ...                                 =>    %one: acc f64 = new_acc 0.0
//     add_to %sums, %i, %gain                   add_to %one, %gain
//   }                                           %element: f64 = freeze %one
//   %g: f64[100] = freeze %sums                 yield %element
//                                             }
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

std::optional<ir::Program> stack_sums(const ir::Program& program);

}  // namespace stanpede::passes
