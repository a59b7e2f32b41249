// Computes a gradient's heavy loops in float32, on float32 copies of their data. The point and the results
// stay in float64, and so do long sums, whose terms are converted. precision_plan.hpp chooses the loops.
//
//   x: f64[n] = data                     x: f32[n] = data
//   total: acc f64 = new_acc 0.0         total: acc f64 = new_acc 0.0
//   map n (i) {                          slope = to_f32 b
//     add_to total, exp(b * x[i])        map n (i) {
//   }                                      add_to total, to_f64(exp(slope * x[i]))
//                                        }
#pragma once

#include "ir/ir.hpp"
#include "passes/precision/precision_plan.hpp"

namespace stanpede::passes {

// Takes and gives value form. It keeps a schedule, so no scheduler need know of float32.
ir::Program demote(const ir::Program& gradient, DemotionLimits limits = {});

}  // namespace stanpede::passes
