// Puts a density's gradient on the devices that the options name, or that suit it.
#pragma once

#include <memory>
#include <vector>

#include "compiler/compiler.hpp"
#include "compiler/device_choice.hpp"
#include "model/distributed/split.hpp"

namespace stanpede::model {

using Devices = std::vector<std::shared_ptr<targets::Device>>;

// None for "auto". One of several ranks takes one device: its turn of a list, or of the cards of an
// unnumbered kind.
Devices open_named_devices(const ModelOptions& options);

compiler::Options compiler_options(const ModelOptions& options);

struct Placement {
  Devices devices;
  targets::DeviceInfo info;                       // of several, the ids and names are joined by commas
  std::unique_ptr<targets::Executable> gradient;  // on the host, if the device has no float64
  std::unique_ptr<targets::Executable> float32;   // if the choice of device has compiled it
  Part part;
  compiler::Job job;        // of the first device; with no demand if that was named as the CPU
  compiler::Choice choice;  // if the device was left to it
  compiler::Job typical;    // see typical_job
  double cycles = 0;        // see typical_cycles
  std::string obstacle;     // to mixed precision, as a clause; empty if there is none
};

// `density` has been optimised. `part` is this process's, among the ranks.
Placement place(const compiler::Compiler& compiler, const compiler::Pipeline& density, int dimension,
                Devices named, const ModelOptions& options, const Part& part);

}  // namespace stanpede::model
