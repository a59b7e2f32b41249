// The cost model: how long a fit is expected to take on a device, from figures alone.
#pragma once

#include <string>

#include "compiler/demand.hpp"
#include "targets/device.hpp"

namespace stanpede::compiler {

// Of each chain in a typical fit: 2,000 iterations of 15 steps.
inline constexpr int kTypicalGradients = 30'000;

struct Job {
  Demand demand;
  int chains = 4;
  int cores = 1;
  int lanes = 1;               // of reals in one of the CPU's vectors
  uint64_t device_memory = 0;  // the user's limit
  int processes = 1;           // that run side by side, each with this job

  int all_chains() const { return chains * processes; }
  // On the CPU each chain has a core, as far as they go.
  int turns() const { return (all_chains() + cores - 1) / cores; }
};

struct Forecast {
  std::string device;
  double start_seconds = 0;     // to open the device and compile for it
  double gradient_seconds = 0;  // for all chains; infinite if the job does not fit
  double host_seconds = 0;      // the part of that for which a GPU leaves the work to the host
  std::string limit;            // what takes the most of that, such as "float64 arithmetic"
  bool is_timed = false;        // whether a trial has replaced the estimate of a gradient

  double fit_seconds() const { return start_seconds + kTypicalGradients * gradient_seconds; }
};

Forecast forecast(const Job& job, const targets::DeviceInfo& device);

// Of one chain's gradient on one typical core, for which it is scheduled anew. It is the same on every
// machine.
double typical_cycles(const ir::Program& gradient);

}  // namespace stanpede::compiler
