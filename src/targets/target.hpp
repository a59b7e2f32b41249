// The figures of a device that decide what code is made for it.
#pragma once

#include <optional>

#include "targets/cpu/processor.hpp"
#include "targets/gpu/driver.hpp"

namespace stanpede::targets {

struct Target {
  cpu::Processor processor = cpu::this_processor();  // of the host
  std::optional<gpu::Machine> gpu;                   // none for the CPU
};

}  // namespace stanpede::targets
