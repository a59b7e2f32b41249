#pragma once

#include <string>

#include "targets/device.hpp"

namespace stanpede::targets {

// For a usable device other than "cpu": which libraries serve its large matrices or, if there are none, the
// cause and the mend. It loads them, which is slow.
std::string describe_algebra_libraries(const DeviceInfo& device);

}  // namespace stanpede::targets
