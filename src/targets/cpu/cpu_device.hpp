// The CPU target: machine code for this processor, made by LLVM when the program starts.
#pragma once

#include <memory>

#include "targets/device.hpp"

namespace stanpede::targets {

std::shared_ptr<Device> open_cpu();

}  // namespace stanpede::targets
