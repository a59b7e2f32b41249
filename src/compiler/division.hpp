// How a gradient is divided among several devices or ranks, in terms of the user's program.
#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/ir.hpp"

namespace stanpede::compiler {

struct Division {
  int parts = 1;
  int shards = 1;  // as many as the parts in a split by rows, and one in a split by chains
  bool is_over_ranks = false;
  double whole_bytes = 0;  // of the data
  double part_bytes = 0;   // that one part holds

  // The rest is for a split by rows.
  std::map<int64_t, std::set<int>> divided_lines;  // by their number of rows
  std::set<int> repeated_lines;
  double repeated_share = 0;                // of a part's work
  std::map<int, std::string> indivisibles;  // by line, such as "a recurrence"
};

// Fills in all but the first three members. `density` is optimised, and not yet differentiated.
void describe_division(const ir::Program& density, Division& division);

}  // namespace stanpede::compiler
