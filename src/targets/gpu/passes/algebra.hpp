// Host routines that a GPU can do too, as maps and the four calls of a vendor's library.
//
//   routine solve_lower l, n, n, b, n, k, x, n, k    becomes    map.grid n*k (i) { store x, i, (load b, i) }
//                                                               routine library_solve l, n, n, x, n, k
#pragma once

#include "targets/gpu/passes/partition.hpp"

namespace stanpede::targets::gpu {

bool has_algebra_form(const ir::Routine& routine);
bool has_algebra_form(const ir::Stmt& routine, const Buffers& buffers);

// Each of the region's routines must have such a form.
void expand_algebra(Region& region);

// The buffer that holds matrix `k` of a library call.
ir::Value* buffer_of_matrix(const ir::Stmt& call, size_t k);

}  // namespace stanpede::targets::gpu
