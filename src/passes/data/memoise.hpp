// Where a long map computes something costly from one integer of few values, such as a count or a group, this
// pass computes it once for each value and looks it up. Here the counts lie from 0 to 19.
//
//   map 5000 (%i: i32) {               %table: f64[20] = map 20 (%k: i32) {
//     %k: i32 = index %counts, %i        %a: f64 = to_real %k
//     %a: f64 = to_real %k               %b: f64 = add %phi, %a
//     %b: f64 = add %phi, %a       =>    %c: f64 = lgamma %b
//     %c: f64 = lgamma %b                yield %c
//     add_to %lp, %c                   }
//   }                                  map 5000 (%i: i32) {
//                                        %k: i32 = index %counts, %i
//                                        %c: f64 = index %table, %k
//                                        add_to %lp, %c
//                                      }
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

std::optional<ir::Program> memoise(const ir::Program& program);

}  // namespace stanpede::passes
