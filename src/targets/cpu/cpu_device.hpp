// The CPU target: machine code for this processor, made by LLVM when the program starts.
#pragma once

#include <memory>

#include "targets/cpu/processor.hpp"
#include "targets/device.hpp"

namespace stanpede::targets {

// `cores` is for the whole process: threads that run long Maps share out those that are spare. Tests may name
// a lesser processor.
std::shared_ptr<Device> open_cpu(cpu::Processor processor = cpu::this_processor(), int cores = 1);

}  // namespace stanpede::targets
