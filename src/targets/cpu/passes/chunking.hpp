// Which Maps are cut into pieces for threads to share. The cuts follow from the program and its data alone,
// and are made on one thread too, so a result does not depend on the number of threads.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/ir.hpp"
#include "targets/cpu/processor.hpp"

namespace stanpede::targets::cpu {

// Elements of an outer buffer that several pieces may add to. Each piece adds to a copy, and the copies are
// added to the buffer in the order of the pieces.
struct SharedSum {
  ir::Scalar scalar;
  int low = 0;
  int count = 0;
  size_t place = 0;  // of element `low` among a piece's copies, in bytes
};

struct Cut {
  int rows = 0;
  int piece_length = 0;  // the last may be shorter
  std::vector<SharedSum> sums;
  size_t bytes = 0;  // of a piece's copies

  int pieces() const { return ((rows - 1) / piece_length) + 1; }
};

// The Map gains an operand for the buffer of each sum. Its AddTos go to the matching one of `copies` instead.
struct CutMap {
  Cut cut;
  ir::Values copies;
  ir::Values inputs;  // all else that the body takes from outside
};

using CutMaps = std::unordered_map<const ir::Stmt*, CutMap>;

// Takes buffer form, and cuts only in the entry.
CutMaps cut_long_maps(ir::Program& program, const Processor& processor);

}  // namespace stanpede::targets::cpu
