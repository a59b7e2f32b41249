// Each read of a data tensor within a spread Map asks for the axis along which it runs to come last. A small
// tensor is kept in every layout that is asked for, and a large one only in the one that is read most.
#include "passes/layout.hpp"

#include <algorithm>
#include <map>

#include "passes/analysis.hpp"
#include "passes/layout_variation.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {
namespace {

using ir::Op;
using ir::Stmt;

constexpr size_t kMostElementsKeptTwice = 1 << 20;

template <typename T>
void move_to_back(std::vector<T>& items, int position) {
  std::rotate(items.begin() + position, items.begin() + position + 1, items.end());
}

// Swaps the last two axes of (any, rows, columns), a few rows at a time for the cache's sake.
template <typename T>
std::vector<T> transposed(const std::vector<T>& from, size_t rows, size_t columns) {
  constexpr size_t kRowsAtATime = 64;
  std::vector<T> to(from.size());
  for (size_t start = 0; start < from.size(); start += rows * columns) {
    for (size_t top = 0; top < rows; top += kRowsAtATime) {
      for (size_t column = 0; column < columns; ++column) {
        for (size_t row = top; row < std::min(top + kRowsAtATime, rows); ++row) {
          to[start + column * rows + row] = from[start + row * columns + column];
        }
      }
    }
  }
  return to;
}

ir::TensorPtr with_axis_last(const ir::Tensor& tensor, int axis) {
  size_t rows = tensor.dims[axis];
  size_t columns = 1;
  for (size_t k = axis + 1; k < tensor.dims.size(); ++k) columns *= tensor.dims[k];
  auto turned = std::make_shared<ir::Tensor>(ir::Tensor{tensor.scalar, tensor.dims,
                                                        transposed(tensor.reals, rows, columns),
                                                        transposed(tensor.ints, rows, columns)});
  move_to_back(turned->dims, axis);
  return turned;
}

// Null unless the statement reads a tensor that has more than one layout.
const ir::Tensor* tensor_read_by(const Stmt& stmt) {
  if (stmt.op != Op::Index || !stmt.operands[0]->is(Op::Data)) return nullptr;
  const ir::Tensor* tensor = stmt.operands[0]->def->data.get();
  return tensor->dims.size() > 1 ? tensor : nullptr;
}

class Turner : public Rewriter {
 public:
  explicit Turner(const ir::Program& program) {
    for (const auto& function : program.functions) collect(*function->body, nullptr);
  }

 private:
  void collect(const ir::Block& block, const Variation* variation) {
    for (const Stmt* stmt : block.stmts) {
      std::optional<Variation> inner;
      if (stmt->op == Op::Map && stmt->spread != ir::Spread::Serial) inner.emplace(*stmt);
      for (const ir::Block* nested : stmt->blocks) collect(*nested, inner ? &*inner : variation);

      const ir::Tensor* tensor = tensor_read_by(*stmt);
      if (tensor == nullptr) continue;
      std::optional<int> axis = variation != nullptr ? variation->running_axis(*stmt) : std::nullopt;
      std::vector<double>& reads = reads_[tensor];
      reads.resize(tensor->dims.size());
      if (!axis) continue;
      asked_[stmt] = *axis;
      reads[*axis] += frequency(&block, nullptr);
    }
  }

  int last_axis_for(const Stmt& read, const ir::Tensor& tensor) const {
    if (tensor.size() <= kMostElementsKeptTwice && asked_.contains(&read)) return asked_.at(&read);
    const std::vector<double>& reads = reads_.at(&tensor);
    return static_cast<int>(reads.rend() - std::max_element(reads.rbegin(), reads.rend())) - 1;
  }

  void rewrite(const Stmt& stmt) override {
    const ir::Tensor* tensor = tensor_read_by(stmt);
    if (tensor == nullptr) return copy(stmt);
    int axis = last_axis_for(stmt, *tensor);
    if (axis == tensor->dims.size() - 1) return copy(stmt);

    ir::TensorPtr& turned = turned_[{tensor, axis}];
    if (!turned) turned = with_axis_last(*tensor, axis);
    ir::Values indexes = get(slice(stmt.operands, 1));
    move_to_back(indexes, axis);
    bind(stmt.result(), builder().index(builder().data(turned), indexes));
  }

  std::unordered_map<const Stmt*, int> asked_;
  std::unordered_map<const ir::Tensor*, std::vector<double>> reads_;  // along each axis
  std::map<std::pair<const ir::Tensor*, int>, ir::TensorPtr> turned_;
};

}  // namespace

ir::Program choose_layouts(const ir::Program& program) { return Turner(program).run(program); }

}  // namespace stanpede::passes
