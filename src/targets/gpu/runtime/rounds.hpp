// More chains than a device has room for, a few at a time.
#pragma once

#include "targets/device.hpp"

namespace stanpede::targets::gpu {

// Batches take turns in one batch of `inner`, which has at most `most` slots. One of up to `most_alone` slots
// is small enough to have memory of its own.
std::unique_ptr<Executable> in_rounds(std::unique_ptr<Executable> inner, int most, int most_alone);

}  // namespace stanpede::targets::gpu
