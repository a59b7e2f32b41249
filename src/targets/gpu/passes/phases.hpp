// Cuts a region into kernels. The end of a kernel is the only barrier that spans a GPU.
#pragma once

#include "targets/gpu/passes/algebra.hpp"
#include "targets/gpu/passes/regions.hpp"

namespace stanpede::targets::gpu {

struct Phase {
  enum class Kind : uint8_t {
    Chain,    // one group runs the statements for each chain
    Rows,     // independent Grid maps, with a thread for each iteration
    Groups,   // independent Grid maps, with a group for each iteration
    Algebra,  // calls of the vendor's library, in order
  };
  Kind kind = Kind::Chain;
  Stmts stmts;
  // How many groups share each Grid map. Its private sums go to a buffer of partial sums, as
  // [element][group].
  std::vector<int> groups;
  int rows = 1;  // the iterations that each of them runs side by side
};

struct Phases {
  // The first clears a chain's failure and the last reports it, so both are kernels, and neither a Grid map
  // that may fail.
  std::vector<Phase> phases;
  AlgebraCalls calls;
  int tile = 1;  // the chains whose buffers are interleaved
  // The buffers that lie in pinned memory, with their offsets.
  ValueMap<int64_t> input;
  ValueMap<int64_t> output;
  int64_t input_length = 0;
  int64_t output_length = 0;
};

// The map, and the parallel maps in it that do the last thing of each iteration. They share one flat index.
Stmts perfect_nest(ir::Stmt& map);
int64_t iterations_of(const Stmts& nest);

Phases cut_into_phases(const Region& region, Editor& editor, const Buffers& buffers, const Machine& machine);

}  // namespace stanpede::targets::gpu
