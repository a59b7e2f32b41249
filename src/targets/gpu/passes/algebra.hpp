// Host routines that a GPU can do too, as maps and the four calls of a vendor's library.
#pragma once

#include <map>

#include "targets/gpu/driver.hpp"
#include "targets/gpu/passes/buffers.hpp"
#include "targets/gpu/passes/editor.hpp"

namespace stanpede::targets::gpu {

bool has_algebra_form(const ir::Routine& routine);
bool has_algebra_form(const ir::Stmt& routine, const Buffers& buffers);

// A call stands among the statements as a Routine, whose operands are the buffers of its matrices. The
// matrices' offsets count from the starts of those.
using AlgebraCalls = std::map<const ir::Stmt*, AlgebraCall>;

Stmts expand_routine(const ir::Stmt& routine, Editor& editor, AlgebraCalls& calls);

}  // namespace stanpede::targets::gpu
