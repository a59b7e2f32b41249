#pragma once

#include "targets/gpu/codegen/leapfrog_kernels.hpp"
#include "targets/gpu/runtime/workspace.hpp"

namespace stanpede::targets::gpu {

// A batch that keeps a trajectory for each slot. The installation's one region is a whole gradient.
std::unique_ptr<Batch> open_leapfrog_batch(const Installation& installation, const LeapfrogLayout& layout);

}  // namespace stanpede::targets::gpu
