// The commonest MATH operations on vectors of f32. The others are computed in f64.
#pragma once

#include <functional>

#include "ir/ir.hpp"
#include "targets/cpu/codegen/llvm_writer.hpp"

namespace stanpede::targets::cpu {

bool has_float32_form(ir::Op op);

// `otherwise` writes the operation for the lanes of a mask, whose operands are too unusual for the formula.
Reg write_float32_math(FunctionWriter& writer, ir::Op op, const Regs& operands, const Reg& mask,
                       const std::function<Reg(const Reg& mask)>& otherwise);

// For 0 <= x <= 1, or NaN.
Reg write_float32_log1p_of_fraction(FunctionWriter& writer, const Reg& x);

}  // namespace stanpede::targets::cpu
