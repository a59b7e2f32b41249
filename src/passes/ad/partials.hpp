// The one table of derivatives of the scalar primitives.
#pragma once

#include <bit>

#include "ir/builder.hpp"

namespace stanpede::passes {

// Stands in a CustomDerivative for a derivative of a higher order than the program was lowered for. It is a
// NaN.
inline constexpr double kMissingDerivative = std::bit_cast<double>(uint64_t{0x7ff8'0000'0000'57a7});

// Throws InternalError if a program that has been differentiated computes with one.
void ensure_no_derivative_is_missing(const ir::Program& program);

// What operand k of `result = op(operands)` gains from the result's cotangent.
ir::Value* pull_back_scalar(ir::Builder& builder, ir::Op op, const ir::Values& operands, ir::Value* result,
                            size_t k, ir::Value* cotangent);

}  // namespace stanpede::passes
