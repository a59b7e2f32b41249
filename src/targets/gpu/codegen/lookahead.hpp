// Few threads run a long recurrence, too few to hide each other's waits for memory. So its loads start early.
#pragma once

#include "targets/gpu/passes/buffers.hpp"

namespace stanpede::targets::gpu {

inline constexpr int kIterationsAhead = 6;

struct Lookahead {
  Stmts body;  // in an order that puts first the loads that need nothing computed
  // The loads whose offset moves by a constant stride in each iteration, and so can be prefetched.
  std::vector<std::pair<const ir::Stmt*, int64_t>> strides;
};

// Nothing unless the statement is a long Loop.
std::optional<Lookahead> look_ahead(const ir::Stmt& loop, const Buffers& buffers);

}  // namespace stanpede::targets::gpu
