// Bufferisation turns value form into buffer form. Each array gets flat memory, and is changed in place where
// its old value is dead.
//
//   %y: f64[100] = map 100 (%i: i32) {      %y: buffer f64 = alloc 100
//     %a: f64 = index %x, %i, 2             map 100 (%i: i32) {
//     yield %a                          =>    %row: i32 = mul %i, 3
//   }                                         %offset: i32 = add %row, 2
//   %z: f64[100] = update %y, 0, 1.0          %a: f64 = load %x, %offset
//                                             store %y, %i, %a
//                                           }
//                                           store %y, 0, 1.0
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

enum class Results {
  Packed,    // in `out`, as reals; their shapes must be constant
  Exported,  // by Export, each in its own shape and type
};

// The Maps that it adds, which fill or copy a buffer, are Mapping::Serial.
ir::Program bufferise(const ir::Program& program, Results results);

}  // namespace stanpede::passes
