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
  targets::DeviceInfo info;  // of several, the ids and names are joined by commas
  std::unique_ptr<targets::Executable> gradient;
  Part part;
  compiler::Job job;        // of the first device; with no demand if that was named as the CPU
  compiler::Choice choice;  // if the device was left to it
  double cycles = 0;        // see typical_cycles
};

// `density` has not been through any pass. `part` is this process's, among the ranks.
Placement place(const compiler::Compiler& compiler, compiler::Pipeline density, int dimension, Devices named,
                const ModelOptions& options, const Part& part);

}  // namespace stanpede::model
