// The GPU's last passes, which follow bufferisation.
#pragma once

#include "targets/gpu/passes/partition.hpp"

namespace stanpede::targets::gpu {

using Dump = decltype(CompileOptions::dump);

// The IR is verified after each pass. `dump`, if set, takes it after each that changes it. For `launch`, see
// regions.hpp.
Partition partition_into_kernels(ir::Program program, Machine machine, const ir::Routine& launch,
                                 const Dump& dump);

}  // namespace stanpede::targets::gpu
