// Gives a region's inputs and outputs their places in pinned memory. That is slow to reach from a kernel, so
// kernels work on copies, unless all they do to a buffer is store.
//
//   x = load in, 0    becomes    pinned = alloc 3
//                                map.group 3 (i) { store in, i, (load pinned, i) }
//                                x = load in, 0
#pragma once

#include "targets/gpu/passes/partition.hpp"

namespace stanpede::targets::gpu {

void add_transfers(Region& region);

}  // namespace stanpede::targets::gpu
