#include "analysis/uniformity.hpp"

#include <algorithm>

namespace stanpede::analysis {
namespace {

using ir::Op;

std::span<ir::Value* const> indexes_of(const ir::Stmt& access) {
  return std::span(access.operands).subspan(1, access.operands[0]->type.rank);
}

}  // namespace

ir::Values flattened(ir::Values indexes, const ir::Values& dims, ir::Value* zero) {
  for (size_t k = 1; k < indexes.size(); ++k) {
    const ir::Value* quotient = indexes[k - 1];
    if (quotient->is(Op::Div) && indexes[k]->is(Op::Rem) &&
        indexes[k]->def->operands == quotient->def->operands && quotient->def->operands[1] == dims[k]) {
      indexes[k] = quotient->def->operands[0];
      indexes[k - 1] = zero;
    }
  }
  return indexes;
}

Uniformity::Uniformity(const ir::Stmt& map) {
  kinds_[map.body().args[0]] = Kind::Consecutive;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) { visit(stmt); });
}

// An inner loop's index is uniform, even if its count is not. What it carries is taken to vary.
void Uniformity::visit(const ir::Stmt& stmt) {
  const ir::Values& operands = stmt.operands;
  if (stmt.is_loop()) {
    for (const ir::Value* carry : std::span(stmt.body().args).subspan(stmt.op == Op::While ? 0 : 1)) {
      kinds_[carry] = Kind::Any;
    }
  }
  bool is_pure = stmt.blocks.empty() && stmt.op != Op::NewAcc && stmt.op != Op::Pop;
  if (is_pure && std::all_of(operands.begin(), operands.end(), [&](ir::Value* v) { return is_uniform(v); }))
    return;

  auto shifts = [&](int k) { return is_consecutive(operands[k]) && is_uniform(operands[1 - k]); };
  bool consecutive = (stmt.op == Op::Add && (shifts(0) || shifts(1))) || (stmt.op == Op::Sub && shifts(0));
  for (const ir::Value* result : stmt.results) kinds_[result] = consecutive ? Kind::Consecutive : Kind::Any;
}

bool Uniformity::is_consecutive(const ir::Value* value) const {
  auto found = kinds_.find(value);
  return found != kinds_.end() && found->second == Kind::Consecutive;
}

bool Uniformity::has_uniform_indexes(const ir::Stmt& access) const {
  return std::ranges::all_of(indexes_of(access), [&](ir::Value* index) { return is_uniform(index); });
}

std::optional<int> Uniformity::running_axis(const ir::Stmt& access) const {
  std::optional<int> axis;
  ir::Value zero;
  const ir::Value* array = access.operands[0];
  ir::Values indexes = flattened({indexes_of(access).begin(), indexes_of(access).end()}, array->shape, &zero);
  for (int k = 0; k < indexes.size(); ++k) {
    if (is_uniform(indexes[k])) continue;
    if (axis || !is_consecutive(indexes[k])) return {};
    axis = k;
  }
  return axis;
}

}  // namespace stanpede::analysis
