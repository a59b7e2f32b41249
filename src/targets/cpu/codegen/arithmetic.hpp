// The SCALAR and MATH operations of the IR.
#pragma once

#include "targets/cpu/codegen/scope.hpp"

namespace stanpede::targets::cpu {

Reg write_arithmetic(Scope& scope, const ir::Stmt& stmt);

// Of reals or of integers.
Reg write_sum(FunctionWriter& writer, const Reg& a, const Reg& b);

}  // namespace stanpede::targets::cpu
