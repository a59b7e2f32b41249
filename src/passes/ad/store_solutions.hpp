// The adjoint of a map runs its body again. Where that holds a `while` with no derivative of its own, such as
// a solver, the map is split: a first map stores the results of the `while`, and the second only reads them.
//
//   %ys: f64[50] = map 50 (%i: i32) {      map 50 (%i: i32) {
//     %x: f64 = while ...                    %x: f64 = while ...
//     %y: f64 = mul %scale, %x         =>    add_to %solutions, %i, %x
//     yield %y                             }
//   }                                      %frozen: f64[50] = freeze %solutions
//                                          %table: f64[50] = custom_derivative %frozen
//                                          %ys: f64[50] = map 50 (%i: i32) {
//                                            %x: f64 = index %table, %i
//                                            %y: f64 = mul %scale, %x
//                                            yield %y
//                                          }
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// Just before reverse mode: fusion would join the two maps again.
std::optional<ir::Program> store_solutions(const ir::Program& program);

}  // namespace stanpede::passes
