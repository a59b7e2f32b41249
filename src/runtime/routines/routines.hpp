// The dense algebra that the host's libraries do. docs/routines.md says what each routine takes and gives.
#pragma once

#include <string_view>

#include "ir/runtime.hpp"

namespace stanpede::runtime {

// Null if there is none of that name.
const ir::Routine* find_routine(std::string_view name);

}  // namespace stanpede::runtime
