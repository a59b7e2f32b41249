// Turns value form into buffer form: each array gets memory, and is changed in place where its old value is
// dead.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::passes {

enum class Results {
  Packed,    // in `out`, as reals; their shapes must be constant
  Exported,  // by Export, each in its own shape and type
};

// The Maps that it adds, which fill or copy a buffer, are Mapping::Serial.
ir::Program bufferise(const ir::Program& program, Results results);

}  // namespace stanpede::passes
