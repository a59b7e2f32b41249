// Data that a device cannot hold, passed through it in slices for each run.
#pragma once

#include "targets/gpu/runtime/budget.hpp"

namespace stanpede::targets::gpu {

// Share `index` of `count`. The shares' results add up to the whole program's.
using Slicer = std::function<Translation(int index, int count)>;

// Cuts the program, whose footprint is `whole`, until two slices fit: one is copied while the other is worked
// on. The cut does not depend on the number of chains, so neither do the results. Throws DeviceError if no
// cut is enough.
std::unique_ptr<Executable> stream_in_slices(std::shared_ptr<Driver> driver, const Budget& budget,
                                             const Footprint& whole, const Slicer& slice);

}  // namespace stanpede::targets::gpu
