// What the SCALAR and MATH operations compute, on numbers and on ranges.
#pragma once

#include <array>

#include "ir/ir.hpp"

namespace stanpede::ir {

// Integers and truths are the doubles that equal them. `scalar` is the type of the first operand.
double compute(Op op, Scalar scalar, const std::array<double, 3>& operands);

Type result_type(Op op, const Values& operands);

// Bounds on an i32 result.
Range result_range(Op op, const Values& operands);

Range join(Range a, Range b);
Range meet(Range a, Range b);

}  // namespace stanpede::ir
