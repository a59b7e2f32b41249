// Works out, from the data, which iterations of a loop need one another.
#pragma once

#include <optional>
#include <vector>

#include "analysis/accesses.hpp"

namespace stanpede::passes {

// Numbers from 0, partitioned among the segments.
struct Partition {
  std::vector<int> segments;  // for each number; -1 if none has it
  std::vector<int> places;    // for each number: how many smaller ones its segment has
  std::vector<int> counts;    // for each segment
  int most = 0;
};

// How a carried array is partitioned, in rows along one dim.
struct PartitionedRows {
  analysis::Accesses accesses;
  int dim = 0;
  Partition rows;
};

// A segment is a set of iterations that shares no row of a carried array with another, and takes no scalar
// from one.
struct Segments {
  Partition iterations;
  std::vector<std::optional<PartitionedRows>> carries;  // none for a scalar
};

// Nothing unless the loop falls into at least so many segments of much the same size.
std::optional<Segments> segments_of(const ir::Stmt& loop, const analysis::Uses& uses, int least_segments);

}  // namespace stanpede::passes
