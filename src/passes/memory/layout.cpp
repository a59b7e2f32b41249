// Each read of a data tensor within a spread Map asks for the axis along which it runs to come last. A small
// tensor is kept in every layout that is asked for, and a large one only in the one that is read most.
#include "passes/memory/layout.hpp"

#include <algorithm>
#include <map>

#include "analysis/queries.hpp"
#include "analysis/uniformity.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace analysis;

namespace {

using ir::Op;
using ir::Stmt;

constexpr size_t kMostElementsKeptTwice = 1 << 20;
constexpr int kTile = 16;  // a multiple of every number of lanes
constexpr int kShortestTiledAxis = 4 * kTile;

// Index i of `axis` comes last or, if tiled, becomes i / kTile, first, and i % kTile, last. Then a Map on
// lanes that reads whole rows reads one aligned stream, rather than one for each column.
struct Layout {
  int axis = 0;
  bool tiled = false;
  auto operator<=>(const Layout&) const = default;
};

// From (outer, length, inner) to (tiles, outer, inner, tile). The last tile is filled up with the last index.
template <typename T>
std::vector<T> turned(const std::vector<T>& from, size_t length, size_t inner, size_t tile) {
  if (from.empty()) return {};
  size_t others = from.size() / length;
  size_t padded = (length + tile - 1) / tile * tile;
  std::vector<T> to(padded * others);
  // A few rows at a time, for the cache's sake.
  for (size_t top = 0; top < padded; top += kTile) {
    for (size_t other = 0; other < others; ++other) {
      const T* source = &from[other / inner * length * inner + other % inner];
      T* target = &to[(top / tile * others + other) * tile + top % tile];
      for (size_t i = top; i < std::min(top + kTile, padded); ++i)
        *target++ = source[std::min(i, length - 1) * inner];
    }
  }
  return to;
}

ir::TensorPtr in_layout(const ir::Tensor& tensor, Layout layout) {
  int length = tensor.dims[layout.axis];
  int tile = layout.tiled ? kTile : length;
  size_t inner = 1;
  for (size_t k = layout.axis + 1; k < tensor.dims.size(); ++k) inner *= tensor.dims[k];
  std::vector<int> dims = tensor.dims;
  dims.erase(dims.begin() + layout.axis);
  dims.push_back(tile);
  if (layout.tiled) dims.insert(dims.begin(), (length + tile - 1) / tile);
  return std::make_shared<ir::Tensor>(ir::Tensor{tensor.scalar, dims,
                                                 turned(tensor.reals, length, inner, tile),
                                                 turned(tensor.ints, length, inner, tile)});
}

// Null unless the statement reads a tensor that has more than one layout.
const ir::Tensor* tensor_read_by(const Stmt& stmt) {
  if (stmt.op != Op::Index || !stmt.operands[0]->is(Op::Data)) return nullptr;
  const ir::Tensor* tensor = stmt.operands[0]->def->data.get();
  return tensor->dims.size() > 1 && tensor->size() > 0 ? tensor : nullptr;
}

bool suits_tiles(const Stmt& read, int axis, const Stmt& map) {
  const ir::Tensor& tensor = *tensor_read_by(read);
  bool fits = tensor.dims[axis] >= kShortestTiledAxis && tensor.size() < INT32_MAX / 2;
  if (!fits || map.mapping != ir::Mapping::Lanes || read.operands[1 + axis] != map.body().args[0])
    return false;
  return std::all_of(read.operands.begin() + 1, read.operands.end(),
                     [&](const ir::Value* index) { return index->is_constant() || defined_in(map, index); });
}

class Turner : public Rewriter {
 public:
  explicit Turner(const ir::Program& program) {
    for (const auto& function : program.functions) collect(*function->body, nullptr, nullptr);
  }

 private:
  void collect(const ir::Block& block, const Stmt* map, const Uniformity* uniformity) {
    for (const Stmt* stmt : block.stmts) {
      if (stmt->op == Op::Map && stmt->mapping != ir::Mapping::Serial) {
        Uniformity inner(*stmt);
        collect(stmt->body(), stmt, &inner);
        continue;
      }
      for (const ir::Block* nested : stmt->blocks) collect(*nested, map, uniformity);
      if (map == nullptr || tensor_read_by(*stmt) == nullptr) continue;
      if (std::optional<int> axis = uniformity->running_axis(*stmt)) {
        Layout layout = asked_[stmt] = {*axis, suits_tiles(*stmt, *axis, *map)};
        reads_[tensor_read_by(*stmt)][layout] += frequency(&block, nullptr);
      }
    }
  }

  // A read that would like tiles does nearly as well without.
  Layout layout_for(const Stmt& read, const ir::Tensor& tensor) {
    if (tensor.size() <= kMostElementsKeptTwice && asked_.contains(&read)) return asked_.at(&read);
    const std::map<Layout, double>& reads = reads_[&tensor];
    if (reads.empty()) return unchanged(tensor);
    Layout best = std::ranges::max_element(reads, {}, [](const auto& entry) { return entry.second; })->first;
    return reads.contains({best.axis, false}) ? Layout{best.axis, false} : best;
  }

  static Layout unchanged(const ir::Tensor& tensor) { return {static_cast<int>(tensor.dims.size()) - 1}; }

  void rewrite(const Stmt& stmt) override {
    const ir::Tensor* tensor = tensor_read_by(stmt);
    if (tensor == nullptr) return copy(stmt);
    Layout layout = layout_for(stmt, *tensor);
    if (layout == unchanged(*tensor)) return copy(stmt);

    ir::Builder& b = builder();
    ir::TensorPtr& twin = twins_[{tensor, layout}];
    if (!twin) twin = in_layout(*tensor, layout);
    ir::Values indexes = get(slice(stmt.operands, 1));
    ir::Value* i = indexes[layout.axis];
    indexes.erase(indexes.begin() + layout.axis);
    if (layout.tiled) indexes.insert(indexes.begin(), b.div(i, b.integer(kTile)));
    indexes.push_back(layout.tiled ? b.apply(Op::Rem, {i, b.integer(kTile)}) : i);
    bind(stmt.result(), b.index(b.data(twin), indexes));
  }

  std::unordered_map<const Stmt*, Layout> asked_;
  std::unordered_map<const ir::Tensor*, std::map<Layout, double>> reads_;
  std::map<std::pair<const ir::Tensor*, Layout>, ir::TensorPtr> twins_;
};

}  // namespace

ir::Program choose_layouts(const ir::Program& program) { return Turner(program).run(program); }

}  // namespace stanpede::passes
