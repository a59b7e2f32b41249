// A quotient's derivative needs the divisor's reciprocal. In a solver, whose steps wait on one division after
// another, the quotient then uses that reciprocal too, at the price of one more rounding.
//
//   q = div x, y             r = div 1, y
//   r = div 1, y      =>     q = mul x, r
#pragma once

#include <optional>

#include "ir/ir.hpp"

namespace stanpede::passes {

// For a program with nothing left to differentiate.
std::optional<ir::Program> share_reciprocals(const ir::Program& program);

}  // namespace stanpede::passes
