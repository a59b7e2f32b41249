// The parts of Device::inspect that all devices share.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "targets/device.hpp"

namespace stanpede::targets {

struct HostKernel {
  KernelReport report;
  std::vector<const ir::Routine*> routines;  // that it calls, in order
  bool is_routine = false;
};

// The kernels of a buffer-form program for the host. Given a point, they are timed in the code that `compile`
// makes.
std::vector<HostKernel> inspect_on_host(
    ir::Program program, Points points,
    const std::function<std::unique_ptr<Executable>(ir::Program)>& compile);

// Repeats `trial` for a fraction of a second. It gives the time at which each kernel ended; the result is how
// long each took, by the medians of those.
std::vector<double> median_durations(const std::function<std::vector<double>()>& trial);

}  // namespace stanpede::targets
