// How a gradient is divided among several devices or ranks, in terms of the user's program.
#pragma once

#include <map>
#include <set>
#include <string>

#include "compiler/pipeline.hpp"
#include "model/distributed/split.hpp"

namespace stanpede::model {

struct Division {
  Split split = Split::Chains;
  int parts = 1;
  bool is_over_ranks = false;
  double whole_bytes = 0;  // of the data
  double part_bytes = 0;   // that one part holds

  // The rest is for a split by rows.
  std::map<int64_t, std::set<int>> divided_lines;  // by their number of rows
  std::set<int> repeated_lines;
  double repeated_share = 0;                // of a part's work
  std::map<int, std::string> indivisibles;  // by line, such as "a recurrence"
};

// `density` is optimised, and not yet differentiated.
Division describe_division(const compiler::Pipeline& density, Split split, int parts, bool is_over_ranks);

}  // namespace stanpede::model
