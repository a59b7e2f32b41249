#include "analysis/block_frequencies.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "analysis/trip_counts.hpp"
#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"

namespace stanpede::analysis {

using namespace ir;

namespace {

constexpr int kPaths = 61;  // a prime, so that any step visits them all

// A number for each path.
using Sample = std::array<double, kPaths>;

template <typename Each>
Sample tabulate(const Each& each) {
  Sample sample;
  for (int path = 0; path < kPaths; ++path) sample[path] = each(path);
  return sample;
}

double sum_of(const Sample& sample) { return std::accumulate(sample.begin(), sample.end(), 0.0); }

// In (0, 1). The paths cover each loop evenly, and in another order at each depth.
double position_in_loop(int path, int depth) {
  constexpr int kGenerator = 17;
  int step = 1;
  for (int k = 0; k < depth; ++k) step = step * kGenerator % kPaths;
  return (((path * step) + depth) % kPaths + 0.5) / kPaths;
}

}  // namespace

class BlockFrequencies::Paths {
 public:
  explicit Paths(BlockFrequencies& result) : result_(result) {}

  // A path's weight is the number of the block's runs for which it stands.
  void follow(const Block& block, const Sample& weights) {
    result_.runs_[&block] = sum_of(weights);
    for (const Stmt* stmt : block.stmts) {
      if (stmt->op == Op::If) {
        follow_branch(IfOp(*stmt), weights);
      } else if (stmt->is_loop()) {
        follow_loop(*stmt, weights);
      } else if (const std::optional<Sample> sample = evaluate(*stmt)) {
        settle(stmt->result(), *sample, weights);
      }
    }
  }

 private:
  // Null if the data does not settle the value.
  const Sample* find(const Value* value) {
    if (const auto found = known_.find(value); found != known_.end()) return &found->second;
    if (!value->is_constant()) return nullptr;
    return &(known_[value] = tabulate([&](int) { return value->number; }));
  }

  void settle(const Value* value, const Sample& sample, const Sample& weights) {
    known_[value] = sample;
    if (const double runs = sum_of(weights); value->type == kInt && runs > 0)
      result_.means_[value] =
          sum_of(tabulate([&](int k) { return weights[k] * std::max(sample[k], 0.0); })) / runs;
  }

  void follow_branch(const IfOp& branch, const Sample& weights) {
    const Sample* truth = find(branch.condition());
    const Sample taken = tabulate([&](int k) { return weights[k] * (truth != nullptr ? (*truth)[k] : 0.5); });
    follow(branch.then_block(), taken);
    follow(branch.else_block(), tabulate([&](int k) { return weights[k] - taken[k]; }));
    if (truth == nullptr) return;
    for (const Value* result : branch.stmt().results) {
      const Sample* then = find(branch.then_block().yields[result->position]);
      const Sample* otherwise = find(branch.else_block().yields[result->position]);
      if (then != nullptr && otherwise != nullptr)
        settle(result, tabulate([&](int k) { return (*truth)[k] != 0 ? (*then)[k] : (*otherwise)[k]; }),
               weights);
    }
  }

  void follow_loop(const Stmt& loop, const Sample& weights) {
    const auto counted = as<CountedOp>(loop);
    const Sample* known = counted ? find(counted->trip_count()) : nullptr;
    if (known == nullptr) result_.guessed_.insert(&loop);
    const double guess = trip_count(loop, Estimate::Typical);
    const Sample counts =
        tabulate([&](int k) { return known != nullptr ? std::max((*known)[k], 0.0) : guess; });
    const Sample inner = tabulate([&](int k) { return weights[k] * counts[k]; });
    if (counted) {
      const int depth = loop.body().depth;
      settle(counted->index(),
             tabulate([&](int k) { return std::floor(counts[k] * position_in_loop(k, depth)); }), inner);
    }
    follow(loop.body(), inner);
  }

  std::optional<Sample> evaluate(const Stmt& stmt) {
    if (stmt.op == Op::Data && stmt.data->dims.empty())
      return tabulate([&](int) { return stmt.data->at(0); });
    if (const auto read = as<IndexOp>(stmt)) return read_data(*read);
    if (!is_scalar_op(stmt.op)) return std::nullopt;
    std::array<const Sample*, 3> operands{};
    for (size_t k = 0; k < stmt.operands.size(); ++k) {
      operands[k] = find(stmt.operands[k]);
      if (operands[k] == nullptr) return std::nullopt;
    }
    return tabulate([&](int path) {
      std::array<double, 3> numbers{};
      for (size_t k = 0; k < stmt.operands.size(); ++k) numbers[k] = (*operands[k])[path];
      return compute(stmt.op, stmt.operands.front()->type.scalar, numbers);
    });
  }

  // A path of no weight may be out of range.
  std::optional<Sample> read_data(const IndexOp& read) {
    if (!read.array()->is(Op::Data) || read.array()->def->data->size() == 0) return std::nullopt;
    const Tensor& data = *read.array()->def->data;
    Sample offsets{};
    for (size_t axis = 0; axis < data.dims.size(); ++axis) {
      const Sample* index = find(read.indexes()[axis]);
      if (index == nullptr) return std::nullopt;
      const double size = data.dims[axis];
      offsets = tabulate([&](int k) { return (offsets[k] * size) + std::clamp((*index)[k], 0.0, size - 1); });
    }
    return tabulate([&](int k) { return data.at(static_cast<size_t>(offsets[k])); });
  }

  BlockFrequencies& result_;
  std::unordered_map<const Value*, Sample> known_;
};

BlockFrequencies::BlockFrequencies(const Function& function) {
  Paths(*this).follow(*function.body, tabulate([](int) { return 1.0; }));
  for (auto& [block, runs] : runs_) runs /= kPaths;
}

double BlockFrequencies::relative_runs(const Block& block) const {
  const double outer = runs(*block.owner);
  return outer > 0 ? runs(block) / outer : 0;
}

double BlockFrequencies::mean_count(const Value* count) const {
  const auto found = means_.find(count);
  return found != means_.end() ? found->second : likely_count(count, Estimate::Typical);
}

double BlockFrequencies::mean_size(const Value* array) const {
  double size = 1;
  for (const Value* dim : array->shape) size *= mean_count(dim);
  return size;
}

}  // namespace stanpede::analysis
