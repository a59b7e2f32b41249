// The cost model: how long a fit is expected to take on a device, from figures alone.
#pragma once

#include <string>

#include "compiler/demand.hpp"
#include "compiler/variant.hpp"
#include "targets/device.hpp"

namespace stanpede::compiler {

// Of each chain in a typical fit: 2,000 iterations of 15 steps.
inline constexpr int kTypicalGradients = 30'000;
inline constexpr int kTypicalSteps = 15;

// How the other variants compare with the float64 gradient.
struct VariantShares {
  double float32_work = 0;  // of the gradient's, that is demoted
  double float32_data = 1;  // its bytes, beside the gradient's
  double value_work = 1;
  double value_statements = 1;
};

struct Job {
  Demand demand;
  int chains = 4;
  int cores = 1;
  int lanes = 1;               // of reals in one of the CPU's vectors
  uint64_t device_memory = 0;  // the user's limit
  int processes = 1;           // that run side by side, each with this job
  VariantShares shares;
  bool allows_float32 = false;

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

  double mixed_share =
      1;  // of the gradients' time that is left with mixed precision, if that is allowed and pays

  double fit_seconds() const { return start_seconds + (kTypicalGradients * mixed_share * gradient_seconds); }
};

// Of the float64 gradient, or of the float32 one on a device that has no float64.
Forecast forecast(const Job& job, const targets::DeviceInfo& device);
Forecast forecast(Job job, targets::DeviceInfo device, Variant variant);

// One chain's gradient on one typical core, for which it is scheduled anew. It is the same on every machine.
Job typical_job(const ir::Program& gradient, const ir::Program& density);
double typical_cycles(const Job& typical);

}  // namespace stanpede::compiler
