// Runs a program that the host and a GPU share. Each chain runs on the host, and makes its own trips.
#pragma once

#include "targets/gpu/runtime/workspace.hpp"

namespace stanpede::targets::gpu {

// What the host's program calls to take a route.
extern const ir::Routine kLaunch;

// Takes one chain along the routes that its host program asks for.
class Carrier {
 public:
  struct Arrival {
    std::span<const double> outbox;
    ir::SitePtr failure;  // null if every check held
  };

  virtual ~Carrier() = default;
  virtual std::span<double> inbox(int route) = 0;
  virtual Arrival take(int route) = 0;

  // Runs the first slot of a batch of the host's program.
  void run(Batch& chain);
};

std::unique_ptr<Executable> share_work(std::unique_ptr<Executable> host,
                                       std::unique_ptr<Installation> installation);

}  // namespace stanpede::targets::gpu
