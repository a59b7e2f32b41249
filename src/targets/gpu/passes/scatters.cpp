#include "targets/gpu/passes/scatters.hpp"

#include <algorithm>

#include "analysis/affine.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"

namespace stanpede::targets::gpu {

using namespace ir;
using namespace analysis;

std::vector<Scatter> scatters_of(Stmt& map) {
  std::vector<Scatter> scatters;
  walk(map.body(), [&](Stmt& stmt) {
    if (stmt.op != Op::AddTo || defined_in(map, AddToOp(stmt).acc())) return;
    auto scatter = std::ranges::find(scatters, AddToOp(stmt).acc(), &Scatter::acc);
    if (scatter == scatters.end()) scatter = scatters.insert(scatter, {AddToOp(stmt).acc()});
    scatter->adds.push_back(&stmt);
  });
  return scatters;
}

bool is_conflict_free(const Stmt& map, const Scatter& scatter) {
  for (int axis = 0; axis < scatter.acc->type.rank; ++axis) {
    std::vector<const Value*> indexes;
    for (const Stmt* add : scatter.adds) indexes.push_back(AddToOp(*add).indexes()[axis]);
    if (!may_race(map, indexes)) return true;
  }
  return false;
}

}  // namespace stanpede::targets::gpu
