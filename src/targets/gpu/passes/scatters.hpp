// Additions that a map's iterations make to the same accumulator, and the ways to keep them from colliding.
#pragma once

#include <unordered_map>

#include "analysis/index_tracing.hpp"
#include "ir/ir.hpp"

namespace stanpede::targets::gpu {

// Where every row adds to all of a wide accumulator, as in a regression with many columns, the rows store
// their scalars instead, and a second nest sums over the rows for each element.
ir::Program interchange_wide_sums(const ir::Program& program);

// A loop that adds to one element of an accumulator again and again sums into a scalar instead, and adds
// once.
ir::Program localise_sums(const ir::Program& program);

// All of a map's AddTo statements for one accumulator from outside it.
struct Scatter {
  ir::Value* acc;
  std::vector<ir::Stmt*> adds;
};

std::vector<Scatter> scatters_of(ir::Stmt& map);

// Whether the form of the indexes shows that no two iterations reach one element.
bool has_one_owner(const ir::Stmt& map, const Scatter& scatter);

// An AddTo, and where each of its executions lands.
struct Landing {
  const ir::Stmt* add;
  analysis::Executions executions;
};

// For each map, the scatters to invert; each has the landings of one accumulator.
using Inversions = std::unordered_map<const ir::Stmt*, std::vector<std::vector<Landing>>>;

// Has the maps store what they would add. Later maps then gather each element's terms through the inverse of
// the index, and sum them in chunks of a fixed size, so that a popular element holds up no thread.
ir::Program invert_scatters(const ir::Program& program, const Inversions& inversions);

}  // namespace stanpede::targets::gpu
