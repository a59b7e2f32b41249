// The GPU target, over either vendor's driver.
#pragma once

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::gpu {

std::shared_ptr<Device> make_device(std::shared_ptr<Driver> driver);

}  // namespace stanpede::targets::gpu
