#pragma once

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::cuda {

// Throws DeviceError if the card cannot be used.
std::shared_ptr<gpu::Driver> open_card(int ordinal);

}  // namespace stanpede::targets::cuda
