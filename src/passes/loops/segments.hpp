// Works out, from the data, which iterations of a loop need one another.
#pragma once

#include <optional>
#include <vector>

#include "analysis/accesses.hpp"

namespace stanpede::passes {

// Numbers from 0, dealt out among the strands.
struct Deal {
  std::vector<int> strands;  // for each number; -1 if none has it
  std::vector<int> places;   // for each number: how many smaller ones its strand has
  std::vector<int> counts;   // for each strand
  int most = 0;
};

// How a carried array is dealt out, in rows along one dim.
struct DealtRows {
  analysis::Accesses accesses;
  int dim = 0;
  Deal rows;
};

// A strand is a set of iterations that shares no row of a carried array with another, and takes no scalar
// from one.
struct Strands {
  Deal iterations;
  std::vector<std::optional<DealtRows>> carries;  // none for a scalar
};

// Nothing unless the loop falls into at least so many strands of much the same size.
std::optional<Strands> strands_of(const ir::Stmt& loop, const analysis::Uses& uses, int least_strands);

}  // namespace stanpede::passes
