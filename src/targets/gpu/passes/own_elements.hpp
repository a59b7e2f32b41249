// A map that needs an earlier map's results usually waits for the end of its kernel. It need not if each of
// its iterations meets only the iteration with the same number, since one thread can then run both.
//
//   map.grid n (i) { store g, i + 4, ... }
//   map.grid n (j) { add_to g, j + 4, ... }
#pragma once

#include "targets/gpu/passes/buffers.hpp"

namespace stanpede::targets::gpu {

// Whether the two maps have one length, and an element that one writes and the other reaches belongs to a
// single iteration in both. False may only mean that the offsets' forms do not tell.
bool meet_only_in_own_elements(ir::Stmt& earlier, ir::Stmt& later, const Buffers& buffers);

}  // namespace stanpede::targets::gpu
