// What jit.cpp asks of LLVM. llvm.cpp has these and LoadedObject, or else llvm_win32.cpp does.
#pragma once

#include <string>

#include "targets/cpu/runtime/jit.hpp"

namespace stanpede::targets::cpu {

// With only those fields that are in LLVM's terms.
Processor processor_by_llvm();

// All but the processor on which run_compiler's result depends.
std::string describe_compiler(Effort effort);

std::string run_compiler(const std::string& assembly, const Processor& processor, Effort effort);

}  // namespace stanpede::targets::cpu
