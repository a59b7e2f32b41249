// Where a program's recursion is cut off, in the interpreter and in compiled code.
#pragma once

#include <cstddef>

namespace stanpede::runtime {

// What a recursive function leaves for the host's libraries, and for its own last frame.
inline constexpr size_t kStackReserve = 512 << 10;

[[noreturn]] void throw_too_deep(int line);

}  // namespace stanpede::runtime
