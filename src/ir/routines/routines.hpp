// The dense algebra that the host's libraries do. docs/routines.md says what each routine takes and gives.
#pragma once

#include <string_view>

#include "ir/runtime.hpp"

namespace stanpede::ir {

// Null if there is none of that name.
const Routine* find_routine(std::string_view name);

// For a program that splits ties and has no dead code. If just one call finds singular vectors, that call
// sees all of their cotangents, and can tell better when to take a limit.
void unshare_lone_svd(Program& program);

}  // namespace stanpede::ir
