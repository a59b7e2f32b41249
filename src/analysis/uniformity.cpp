#include "analysis/uniformity.hpp"

#include <algorithm>

#include "ir/views.hpp"

namespace stanpede::analysis {

using ir::Op;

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
  strides_[ir::MapOp(map).index()] = 1;
  ir::walk(map.body(), [&](const ir::Stmt& stmt) { visit(stmt); });
}

// An inner loop's index is uniform, even if its count is not. What it carries is taken to vary.
void Uniformity::visit(const ir::Stmt& stmt) {
  const ir::Values& operands = stmt.operands;
  if (stmt.is_loop()) {
    for (const ir::Value* carry : std::span(stmt.body().args).subspan(stmt.op == Op::While ? 0 : 1)) {
      strides_[carry] = std::nullopt;
    }
  }
  bool is_pure = stmt.blocks.empty() && stmt.op != Op::NewAcc && stmt.op != Op::Pop;
  if (is_pure && std::all_of(operands.begin(), operands.end(), [&](ir::Value* v) { return is_uniform(v); }))
    return;

  const Stride of_result = stride_of_result(stmt, [&](const ir::Value* value) { return stride(value); });
  for (const ir::Value* result : stmt.results) strides_[result] = of_result;
}

Stride Uniformity::stride(const ir::Value* value) const {
  const auto found = strides_.find(value);
  return found == strides_.end() ? 0 : found->second;
}

bool Uniformity::has_uniform_indexes(const ir::Stmt& access) const {
  return std::ranges::all_of(ir::AccessOp(access).indexes(),
                             [&](ir::Value* index) { return is_uniform(index); });
}

std::optional<int> Uniformity::running_axis(const ir::Stmt& access) const {
  std::optional<int> axis;
  ir::Value zero;
  const ir::AccessOp view(access);
  ir::Values indexes = flattened(view.indexes(), view.container()->shape, &zero);
  for (int k = 0; k < indexes.size(); ++k) {
    if (is_uniform(indexes[k])) continue;
    if (axis || stride(indexes[k]) != 1) return {};
    axis = k;
  }
  return axis;
}

}  // namespace stanpede::analysis
