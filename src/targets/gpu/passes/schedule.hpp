// Chooses which maps a GPU spreads, and how each AddTo within them reaches its accumulator without atomics.
#pragma once

#include "ir/ir.hpp"

namespace stanpede::targets::gpu {

// Takes and gives value form. A Grid map has a thread for each iteration or, if it holds Group maps, a group.
ir::Program schedule_for_gpu(const ir::Program& program);

}  // namespace stanpede::targets::gpu
