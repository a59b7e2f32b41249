#pragma once

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::opencl {

// Each throws DeviceError if OpenCL cannot be used at all.
std::shared_ptr<gpu::Driver> open_at(int platform, int device);
// The first usable GPU, else the first usable device.
std::shared_ptr<gpu::Driver> open_best();

}  // namespace stanpede::targets::opencl
