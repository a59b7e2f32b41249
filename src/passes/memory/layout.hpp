// Transposes data so that the iterations of a parallel map read neighbouring elements. The reads are then
// coalesced on a GPU, and are vector loads on a CPU.
//
//   %x: f64[5000][20] = data            %x: f64[20][5000] = data
//   map.grid 5000 (%i: i32) {           map.grid 5000 (%i: i32) {
//     map 20 (%k: i32) {                  map 20 (%k: i32) {
//       %a: f64 = index %x, %i, %k  =>      %a: f64 = index %x, %k, %i
//       ...                                 ...
//     }                                   }
//   }                                   }
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

// Takes scheduled value form, and keeps the schedule.
ir::Program choose_layouts(const ir::Program& program);

}  // namespace stanpede::passes
