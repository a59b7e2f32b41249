// The CPU target: machine code for this processor, made by LLVM when the program starts.
#pragma once

#include <memory>

#include "targets/cpu/processor.hpp"
#include "targets/device.hpp"

namespace stanpede::targets {

// Tests may name a lesser processor.
std::shared_ptr<Device> open_cpu(cpu::Processor processor = cpu::this_processor());

}  // namespace stanpede::targets
