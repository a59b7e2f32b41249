// Where an inner loop applies a costly function to elements of an outer array, such as the log of a mixture's
// weights for each row, this pass applies it to the whole array beforehand.
//
//   map 5000 (%row: i32) {                %logs: f64[8] = map 8 (%k: i32) {
//     map 8 (%k: i32) {                     %w: f64 = index %weights, %k
//       %w: f64 = index %weights, %k        %a: f64 = log %w
//       %a: f64 = log %w              =>    yield %a
//       ...                               }
//     }                                   map 5000 (%row: i32) {
//   }                                       map 8 (%k: i32) {
//                                             %a: f64 = index %logs, %k
//                                             ...
//                                           }
//                                         }
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

std::optional<ir::Program> precompute(const ir::Program& program);

}  // namespace stanpede::passes
