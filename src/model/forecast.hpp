// The cost model: how long a fit is expected to take on a device. It reads figures and times nothing, so that
// one machine makes the same choice every time.
#pragma once

#include <string>

#include "model/demand.hpp"
#include "targets/device.hpp"

namespace stanpede::model {

// Of each chain in a typical fit: 2,000 iterations of 15 steps.
inline constexpr int kTypicalGradients = 30'000;

struct Job {
  Demand demand;
  int chains = 4;
  int cores = 1;
  int lanes = 1;               // of reals in one of the CPU's vectors
  uint64_t device_memory = 0;  // the user's limit
};

struct Forecast {
  std::string device;
  double start_seconds = 0;     // to open the device and compile for it
  double gradient_seconds = 0;  // for all chains; infinite if the job does not fit
  std::string limit;            // what takes the most of that, such as "float64 arithmetic"

  double fit_seconds() const { return start_seconds + kTypicalGradients * gradient_seconds; }
};

Forecast forecast(const Job& job, const targets::DeviceInfo& device);

}  // namespace stanpede::model
