// Each read of a data tensor within a parallel map asks for the axis along which it runs to come last. A
// small tensor is kept in every layout that is asked for, and a large one only in the one that is read most.
#include "passes/memory/layout.hpp"

#include <algorithm>
#include <map>

#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "analysis/uniformity.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"
#include "platform/raw_memory.hpp"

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
std::vector<T> permuted(const std::vector<T>& from, size_t length, size_t inner, size_t tile) {
  if (from.empty()) return {};
  size_t others = from.size() / length;
  size_t padded = (length + tile - 1) / tile * tile;
  std::vector<T> to;
  reserve_huge_pages(to, padded * others);
  to.resize(padded * others);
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
  return std::make_shared<ir::Tensor>(
      ir::Tensor{tensor.scalar, dims, permuted(tensor.reals, length, inner, tile),
                 permuted(tensor.ints, length, inner, tile), permuted(tensor.floats, length, inner, tile)});
}

// Null unless the statement reads a tensor that has more than one layout.
const ir::Tensor* tensor_read_by(const Stmt& stmt) {
  const auto read = ir::as<ir::IndexOp>(stmt);
  if (!read || !read->array()->is(Op::Data)) return nullptr;
  const ir::Tensor* tensor = read->array()->def->data.get();
  return tensor->dims.size() > 1 && tensor->size() > 0 ? tensor : nullptr;
}

bool suits_tiles(const Stmt& read, int axis, const Stmt& map) {
  const ir::Tensor& tensor = *tensor_read_by(read);
  bool fits = tensor.dims[axis] >= kShortestTiledAxis && tensor.size() < INT32_MAX / 2;
  const ir::ValueRange indexes = ir::IndexOp(read).indexes();
  if (!fits || map.mapping != ir::Mapping::Lanes || indexes[axis] != ir::MapOp(map).index()) return false;
  return std::ranges::all_of(
      indexes, [&](const ir::Value* index) { return index->is_constant() || defined_in(map, index); });
}

class LayoutChooser : public Rewriter {
 public:
  explicit LayoutChooser(const ir::Program& program) {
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
    ir::TensorPtr& copied = copies_[{tensor, layout}];
    if (!copied) copied = in_layout(*tensor, layout);
    ir::Values indexes = get(ir::IndexOp(stmt).indexes());
    ir::Value* i = indexes[layout.axis];
    indexes.erase(indexes.begin() + layout.axis);
    if (layout.tiled) indexes.insert(indexes.begin(), b.div(i, b.integer(kTile)));
    indexes.push_back(layout.tiled ? b.apply(Op::Rem, {i, b.integer(kTile)}) : i);
    bind(stmt.result(), b.index(b.data(copied), indexes));
  }

  std::unordered_map<const Stmt*, Layout> asked_;
  std::unordered_map<const ir::Tensor*, std::map<Layout, double>> reads_;
  std::map<std::pair<const ir::Tensor*, Layout>, ir::TensorPtr> copies_;
};

}  // namespace

ir::Program choose_layouts(const ir::Program& program) { return LayoutChooser(program).run(program); }

}  // namespace stanpede::passes
