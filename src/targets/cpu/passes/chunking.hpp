// Divides long Maps into chunks, which are ranges of iterations that threads take. The chunks follow from the
// program and its data alone, and one thread runs the same ones, so no result depends on the number of
// threads.
//
//   map 100000 (i)                     for each chunk of 12504 iterations, on any thread
//     add_to sums, group[i], x    =>     map (i in the chunk)
//                                          add_to the chunk's copy of sums, group[i], x
//                                      add the copies to sums, in the order of the chunks
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/ir.hpp"
#include "targets/cpu/processor.hpp"

namespace stanpede::targets::cpu {

// Elements of an outer buffer that several chunks may add to. Each chunk adds to a copy, and the copies are
// added to the buffer in the order of the chunks.
struct PrivatisedSum {
  ir::Scalar scalar;
  int low = 0;
  int count = 0;
  size_t place = 0;  // of element `low` among a chunk's copies, in bytes
};

struct Chunking {
  int trip_count = 0;
  int chunk_length = 0;  // the last may be shorter
  std::vector<PrivatisedSum> sums;
  size_t bytes = 0;  // of a chunk's copies

  int chunks() const { return ((trip_count - 1) / chunk_length) + 1; }
};

// The Map gains an operand for the buffer of each sum. Its AddTos go to the matching one of `copies` instead.
struct ChunkedMap {
  Chunking chunking;
  ir::Values copies;
  ir::Values inputs;  // all else that the body takes from outside
};

using ChunkedMaps = std::unordered_map<const ir::Stmt*, ChunkedMap>;

// Takes buffer form, and chunks only the Maps of the entry.
ChunkedMaps chunk_long_maps(ir::Program& program, const Processor& processor);

}  // namespace stanpede::targets::cpu
