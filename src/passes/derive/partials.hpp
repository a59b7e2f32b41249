// The one table of derivatives of the scalar primitives.
#pragma once

#include "ir/builder.hpp"

namespace stanpede::passes {

// What operand k of `result = op(operands)` gains from the result's cotangent.
ir::Value* pull_back_scalar(ir::Builder& builder, ir::Op op, const ir::Values& operands, ir::Value* result,
                            size_t k, ir::Value* cotangent);

}  // namespace stanpede::passes
