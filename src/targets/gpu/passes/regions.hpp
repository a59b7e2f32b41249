// Divides a program between the GPU and the host. If the GPU can run it all, it is one region. Otherwise each
// run of statements that is worth a round trip is outlined, and the host calls `launch` in its place.
//
//   print                                   print
//   s = load in, 0                          routine launch 0, in, sum      // the host
//   map.grid n (i) { add_to sum, 0, ... }   print
//   print
//                                           function region0 (in, sum) {   // the device
//                                             s = load in, 0
//                                             map.grid n (i) { add_to sum, 0, ... }
//                                           }
#pragma once

#include "targets/gpu/passes/partition.hpp"

namespace stanpede::targets::gpu {

// The elements of the least matrix whose routine is worth a round trip.
inline constexpr int64_t kSmallestMatrix = 256 * 256;

enum class Repetition : uint8_t { Once, InLoop };

// These two take a scheduled statement in either form, so that the forecast can ask too.
bool fits_a_kernel(ir::Stmt& stmt);
bool has_work_for_a_round_trip(ir::Stmt& stmt, Repetition repetition);

// `launch` takes the region's number and then its inputs, and has its outputs as results. A scalar crosses in
// a buffer of one element. A buffer's dims are its length and the bytes of an element.
Partition extract_regions(ir::Program program, const Machine& machine, const ir::Routine& launch);

}  // namespace stanpede::targets::gpu
