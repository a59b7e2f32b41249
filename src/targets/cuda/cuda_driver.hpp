#pragma once

#include "targets/gpu/driver.hpp"

namespace stanpede::targets::cuda {

// Both throw DeviceError if CUDA cannot be used at all.
std::vector<DeviceInfo> list_cards();
std::shared_ptr<gpu::Driver> open_card(int ordinal);

}  // namespace stanpede::targets::cuda
