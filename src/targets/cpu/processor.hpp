#pragma once

#include <string>

namespace stanpede::targets::cpu {

// What code is made for. The first three are in LLVM's terms.
struct Processor {
  std::string triple;
  std::string model;
  std::string features;
  int lanes = 1;  // of f64 in a vector; 1 where our vector math would be slow
  bool has_masked_stores = false;
  int longest_block = 1000;      // in statements; a longer one is outlined
  double shortest_chunk = 8000;  // in nanoseconds, of a Map that threads share; with 0, all are chunked
};

Processor this_processor();

}  // namespace stanpede::targets::cpu
