#include <algorithm>
#include <numeric>

#include "analysis/cost.hpp"
#include "analysis/nesting.hpp"
#include "support/arithmetic.hpp"
#include "targets/gpu/passes/scatters.hpp"
#include "targets/gpu/passes/sweeps.hpp"

namespace stanpede::targets::gpu {

using namespace ir;
using namespace analysis;
using namespace passes;

namespace {

// A term is computed once for each key that it is added through.
constexpr double kCostliestTerm = 120;
constexpr double kMostStoredForTerm = 3;
constexpr int kFewestRows = 2048;
// What a chunk costs beside its rows, in rows.
constexpr int kChunkCost = 6;
constexpr int kLongestChunk = 32;

using Ints = std::vector<int>;

// Chunk c has the rows from order[starts[c]] up to order[starts[c + 1]], which have the same keys.
struct Chunks {
  Ints order;
  Ints starts;
  int longest = 0;

  int count() const { return static_cast<int>(starts.size()) - 1; }
};

// A stable counting sort. False if the keys are too sparse for one.
bool sort_by(const Ints& keys, Ints& order) {
  const auto [low, high] = std::ranges::minmax(keys);
  if (int64_t{high} - low > 16 * std::ssize(keys)) return false;
  Ints next(high - low + 2);
  for (const int row : order) ++next[keys[row] - low + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const int row : Ints(order)) order[next[keys[row] - low]++] = row;
  return true;
}

// Every chunk takes as long as the longest, so the length is the one that wastes least.
int best_length(const Ints& runs) {
  const auto cost = [&](int length) {
    int64_t chunks = 0;
    for (const int run : runs) chunks += divide_up(run, length);
    return chunks * (length + kChunkCost);
  };
  int best = 2;
  for (int length = 4; length <= kLongestChunk; length += 4) best = cost(length) < cost(best) ? length : best;
  return best;
}

// Nothing unless the data gives the keys and the rows that reach the sweep, and those share keys.
std::optional<Chunks> chunks_by(const Stmt& rows, const Sweep& sweep, const Values& keys) {
  Chunks chunks{.order = Ints(*MapOp(rows).trip_count()->as_int())};
  Ints& order = chunks.order;
  std::iota(order.begin(), order.end(), 0);
  for (const Block* side : sweep.sides()) {
    const IfOp branch(*side->owner);
    const std::optional<Ints> truths = values_in_each_iteration(rows, branch.condition());
    if (!truths) return std::nullopt;
    std::erase_if(order, [&](int row) { return ((*truths)[row] != 0) != (side == &branch.then_block()); });
  }
  std::vector<Ints> columns;
  for (const Value* key : keys) {
    std::optional<Ints> column = values_in_each_iteration(rows, key);
    if (!column || !sort_by(*column, order)) return std::nullopt;
    columns.push_back(std::move(*column));
  }
  Ints runs = {1};
  for (size_t at = 1; at < order.size(); ++at) {
    bool is_same = true;
    for (const Ints& column : columns) is_same &= column[order[at]] == column[order[at - 1]];
    is_same ? void(++runs.back()) : runs.push_back(1);
  }
  if (2 * runs.size() > order.size()) return std::nullopt;
  chunks.longest = best_length(runs);
  chunks.starts = {0};
  for (const int run : runs) {
    for (int left = run; left > 0; left -= chunks.longest)
      chunks.starts.push_back(chunks.starts.back() + std::min(left, chunks.longest));
  }
  return chunks;
}

// The maps between the rows and the addition. Empty if there is anything else, but for the row's own
// branches.
std::vector<const Stmt*> maps_around(const Stmt& rows, const Stmt& add) {
  std::vector<const Stmt*> maps;
  for (const Block* block = add.parent; enclosing_loop(block) != &rows; block = block->owner->parent) {
    const Stmt* owner = block->owner;
    if (!is_map_of_constant_size(*owner)) return {};
    maps.insert(maps.begin(), owner);
  }
  return maps;
}

Values keys_of(const Stmt& rows, const Stmt& add) {
  Values keys;
  for (Value* index : AddToOp(add).indexes()) keys = concat(keys, row_values_behind(rows, index));
  std::ranges::sort(keys, {}, &Value::id);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

// Of one term, with all that the maps around it do before.
double cost_of_term(const Sweep& sweep) {
  double cost = cost_of(sweep.maps.back()->body());
  for (size_t level = 1; level < sweep.maps.size(); ++level)
    cost += cost_of(sweep.maps[level - 1]->body()) - cost_of(*sweep.maps[level]);
  return cost;
}

class KeyedSummer : public SweepMover {
 public:
  KeyedSummer() : SweepMover(kFewestRows) {}

 private:
  std::vector<Sweep> choose(const Stmt& rows) override {
    std::vector<std::pair<Sweep, Values>> candidates;
    for (const Scatter& scatter : scatters_of(const_cast<Stmt&>(rows))) {
      if (constant_size(scatter.acc).value_or(0) <= kFewPrivateSums || is_conflict_free(rows, scatter))
        continue;
      for (const Stmt* add : scatter.adds) {
        const auto maps = maps_around(rows, *add);
        const Values keys = keys_of(rows, *add);
        if (maps.empty() || keys.empty() || !is_traceable(rows, *add)) continue;
        auto same = std::ranges::find_if(
            candidates, [&](const auto& other) { return other.first.maps == maps && other.second == keys; });
        if (same == candidates.end()) same = candidates.insert(same, {{maps}, keys});
        same->first.adds.push_back(add);
      }
    }
    std::vector<Sweep> sweeps;
    chunks_.clear();
    for (const auto& [sweep, keys] : candidates) {
      const std::optional<double> stored = elements_stored_for(rows, sweep);
      if (!stored || *stored > kMostStoredForTerm * static_cast<double>(sweep.width()) ||
          cost_of_term(sweep) > kCostliestTerm)
        continue;
      if (std::optional<Chunks> chunks = chunks_by(rows, sweep, keys)) {
        sweeps.push_back(sweep);
        chunks_.push_back(std::move(*chunks));
      }
    }
    return sweeps;
  }

  // One flat map, so that neighbouring threads take the neighbouring elements of one chunk.
  void build_sweep(const Stmt& rows, const Sweep& sweep, size_t place) override {
    Builder& b = builder();
    const Chunks& chunks = chunks_[place];
    Value* order = std::ranges::is_sorted(chunks.order) ? nullptr : table(chunks.order);
    Value* starts = table(chunks.starts);
    const auto row_at = [&](Value* at) { return order != nullptr ? b.index(order, {at}) : at; };
    b.for_each({b.integer(static_cast<int>(chunks.count() * sweep.width()))}, [&](const Values& flat) {
      const Values at = unflattened(flat[0], concat({b.integer(chunks.count())}, get(sweep.trip_counts())));
      Value* start = b.index(starts, {at[0]});
      Value* last = b.sub(b.index(starts, {b.add(at[0], b.integer(1))}), b.integer(1));
      std::unordered_map<const Stmt*, Value*> sums;
      for (const Stmt* add : sweep.adds) sums[add] = b.new_acc(b.zero(AddToOp(*add).acc()->type.scalar));
      // No step branches, so that all their loads can be under way at once.
      b.for_each({b.integer(chunks.longest)}, [&](const Values& step) {
        Value* mine = b.add(start, step[0]);
        replay(rows, sweep, row_at(b.apply(Op::Min, {mine, last})), slice(at, 1), [&](AddToOp add) {
          b.add_to(sums[&add.stmt()], {},
                   b.select(b.le(mine, last), get(add.value()), b.zero(add.acc()->type.scalar)));
        });
      });
      replay(rows, sweep, row_at(start), slice(at, 1),
             [&](AddToOp add) { b.add_to(get(add.acc()), get(add.indexes()), b.freeze(sums[&add.stmt()])); });
    });
  }

  std::vector<Chunks> chunks_;  // of each chosen sweep
};

}  // namespace

std::optional<Program> sum_by_keys(const Program& program) { return KeyedSummer().try_run(program); }

}  // namespace stanpede::targets::gpu
