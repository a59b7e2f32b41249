#include "targets/gpu/passes/own_elements.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/affine.hpp"

namespace stanpede::targets::gpu {
namespace {

struct Reach {
  bool writes;
  ir::Range range;
  // The stride and the start, if the offset follows from the map's index alone.
  std::optional<std::pair<int64_t, int64_t>> line;
};

// By family.
ValueMap<std::vector<Reach>> reaches_of(ir::Stmt& map, const Buffers& buffers) {
  ValueMap<std::vector<Reach>> reaches;
  ir::walk(map, [&](const ir::Stmt& stmt) {
    const auto access = ir::as<ir::AccessOp>(stmt);
    if (!access) return;
    Reach reach{access->writes()};
    if (stmt.reduction != ir::Reduction::Privatised && !buffers.has_aliases(access->container())) {
      const ir::AffineForm form = analysis::affine_form(access->offset());
      const int64_t stride = form.coefficient(ir::MapOp(map).index());
      reach.range = form.terms.empty() ? ir::Range{form.constant, form.constant} : access->offset()->range;
      if (stride != 0 && form.terms.size() == 1) reach.line = {stride, form.constant};
    }
    reaches[buffers.family(access->container())].push_back(reach);
  });
  return reaches;
}

bool may_cross(const Reach& a, const Reach& b) {
  return (a.writes || b.writes) && a.range.low <= b.range.high && b.range.low <= a.range.high &&
         (!a.line || a.line != b.line);
}

}  // namespace

bool meet_only_in_own_elements(ir::Stmt& earlier, ir::Stmt& later, const Buffers& buffers) {
  const std::optional<int> length = ir::MapOp(earlier).trip_count()->as_int();
  if (!length || !ir::MapOp(later).trip_count()->is(*length)) return false;
  ValueMap<std::vector<Reach>> firsts = reaches_of(earlier, buffers);
  for (const auto& [family, seconds] : reaches_of(later, buffers)) {
    for (const Reach& first : firsts[family]) {
      if (std::ranges::any_of(seconds, [&](const Reach& second) { return may_cross(first, second); }))
        return false;
    }
  }
  return true;
}

}  // namespace stanpede::targets::gpu
