// Computes a map's elements where they are read, wherever that costs no more than storing them. Unlike
// fusion, it works at any index and in any block. Slices and transposes always vanish.
//
//   %tail: f64[99] = map 99 (%i: i32) {  =>  %next: i32 = add %k, 1
//     %next: i32 = add %i, 1                 %b: f64 = index %x, %next
//     %a: f64 = index %x, %next
//     yield %a
//   }
//   %b: f64 = index %tail, %k
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// A wide, costly map is kept out of a recurrence at the top level, and out of any of which there are at most
// `most_side_by_side` runs at once. On a GPU, a very large array costs more to store.
std::optional<ir::Program> inline_producers(const ir::Program& program, double most_side_by_side = 0,
                                            bool is_for_gpu = false);

}  // namespace stanpede::passes
