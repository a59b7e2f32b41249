// Shortens the maps that only sum over rows of the data, by putting sufficient statistics in place of the
// rows. Equal rows become one, with a weight.
//
//   map 5000 (%i: i32) {               map 24 (%i: i32) {
//     %k: i32 = index %counts, %i        %weight: f64 = index %weights, %i
//     ...                          =>    %k: i32 = index %distinct_counts, %i
//     add_to %lp, %term                  ...
//   }                                    %terms: f64 = mul %weight, %term
//                                        add_to %lp, %terms
//                                      }
//
// Where a term is a polynomial of degree 1 or 2 in some columns, as in a Gaussian linear model, the rows need
// be equal only in the others. row_summary.hpp has the algebra.
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

std::optional<ir::Program> use_sufficient_statistics(const ir::Program& program);

}  // namespace stanpede::passes
