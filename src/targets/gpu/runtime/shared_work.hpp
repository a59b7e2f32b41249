// Runs a program that the host and a GPU share. Each chain runs on the host, and makes its own round trips.
#pragma once

#include "targets/gpu/runtime/workspace.hpp"

namespace stanpede::targets::gpu {

// What the host's program calls to run a region on the GPU.
extern const ir::Routine kLaunch;

// Runs the regions that one chain's host program asks for.
class Launcher {
 public:
  struct Outcome {
    std::span<const double> output;
    ir::SitePtr failure;  // null if every check held
  };

  virtual ~Launcher() = default;
  virtual std::span<double> input(int region) = 0;
  virtual Outcome launch(int region) = 0;

  // Runs the first slot of a batch of the host's program.
  void run(Batch& chain);
};

std::unique_ptr<Executable> share_work(std::unique_ptr<Executable> host,
                                       std::unique_ptr<Installation> installation);

}  // namespace stanpede::targets::gpu
