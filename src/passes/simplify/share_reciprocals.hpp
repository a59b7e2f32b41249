// A quotient's derivative needs the divisor's reciprocal. In a solver, whose steps wait on one division after
// another, the quotient then uses that reciprocal too, at the price of one more rounding.
//
//   %q: f64 = div %x, %y   =>  %r: f64 = div 1.0, %y
//   %r: f64 = div 1.0, %y      %q: f64 = mul %x, %r
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// For a program with nothing left to differentiate.
std::optional<ir::Program> share_reciprocals(const ir::Program& program);

}  // namespace stanpede::passes
