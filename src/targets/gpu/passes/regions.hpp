// Divides a program between the GPU and the host.
#pragma once

#include "targets/gpu/driver.hpp"
#include "targets/gpu/passes/buffers.hpp"
#include "targets/gpu/passes/editor.hpp"

namespace stanpede::targets::gpu {

// Statements that the GPU runs in one round trip, and the buffers that travel each way.
struct Region {
  Stmts stmts;
  ir::Values inputs;
  ir::Values outputs;
};

// Spreads the fills and copies that the buffers pass made, after the schedule had run.
void parallelise_copies(ir::Block& body, const Buffers& buffers);

// How a map that can be mapping, and does little in each iteration, is best spread.
ir::Mapping mapping_for_copy(int64_t count);

bool runs_wholly_on_gpu(const ir::Block& body, const Buffers& buffers, const Machine& machine);

// Takes out each run of statements that is worth a round trip. In its place the host calls `launch`, with the
// region's number, then its inputs, and its outputs as the results. A buffer's dims are its length and the
// bytes of an element.
std::vector<Region> extract_regions(ir::Program& program, const Buffers& buffers, const Machine& machine,
                                    const ir::Routine& launch);

}  // namespace stanpede::targets::gpu
