#pragma once

#include <string_view>

#include "ir/ir.hpp"

namespace stanpede::ir {

// Throws InternalError, naming `culprit`, unless the program keeps the rules of ops.def.
void verify(const Program& program, std::string_view culprit);

}  // namespace stanpede::ir
