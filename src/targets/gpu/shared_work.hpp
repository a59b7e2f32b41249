// Runs a program that the host and a GPU share. Each chain runs on the host, and makes its own trips.
#pragma once

#include "targets/gpu/workspace.hpp"

namespace stanpede::targets::gpu {

// What the host's program calls to take a route.
extern const ir::Routine kLaunch;

std::unique_ptr<Executable> share_work(std::unique_ptr<Executable> host,
                                       std::unique_ptr<Installation> installation);

}  // namespace stanpede::targets::gpu
