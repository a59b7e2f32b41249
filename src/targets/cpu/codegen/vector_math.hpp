// The MATH operations of the IR, on scalars and on vectors.
#pragma once

#include "ir/ir.hpp"
#include "targets/cpu/codegen/llvm_writer.hpp"

namespace stanpede::targets::cpu {

// Lanes outside the mask may hold anything, and get anything. A function that is not `inlined` is written
// once for the whole module.
Reg write_math(FunctionWriter& writer, ir::Op op, Regs operands, const Reg& mask, bool inlined);

// For 0 <= x <= 1, or NaN.
Reg write_log1p_of_fraction(FunctionWriter& writer, const Reg& x);

}  // namespace stanpede::targets::cpu
