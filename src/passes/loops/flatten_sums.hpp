// Makes a density's result one accumulator, and has every partial sum and branch add its terms straight to
// that.
//
//   %part: acc f64 = new_acc 0.0      %total: acc f64 = new_acc 0.0
//   map 100 (%i: i32) {               map 100 (%i: i32) {
//     ...                               ...
//     add_to %part, %term         =>    add_to %total, %term
//   }                                 }
//   %sum: f64 = freeze %part          add_to %total, %prior
//   %lp: f64 = add %prior, %sum       %lp: f64 = freeze %total
//   yield %lp                         yield %lp
//
// The cotangent of each term is then known before the map runs. So reverse mode computes the value and the
// gradient in one body, which reads the data once.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

ir::Program flatten_sums(const ir::Program& density);

}  // namespace stanpede::passes
