#include "passes/data/sufficient_statistics.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "analysis/effects.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "passes/data/row_features.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr int kFewestRows = 16;
constexpr double kMostKept = 0.6;  // of the rows
constexpr double kMostCells = 1 << 26;
constexpr double kMostProducts = 1e10;  // in the factorisation

// Were half of the rows repeats, a sample of this size would be expected to hold 32 or more.
bool may_repeat(const RowFeatures& features, int rows) {
  constexpr int kFewestRepeats = 6;
  std::vector<int> sample(static_cast<size_t>(8 * std::sqrt(rows)));
  if (4 * sample.size() > rows) return true;
  std::mt19937 random;  // not seeded: the same data must give the same program
  for (int& row : sample) row = static_cast<int>(random() % rows);
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return equal_rows(features.tabulate(sample, FeatureSet::Keys),
                    static_cast<int>(sample.size()) - kFewestRepeats)
      .has_value();
}

// The count is part of the code, so it takes few values, and other data will find that code in the cache.
void round_up_count(std::vector<StandIn>& rows) {
  constexpr size_t kLeastStep = 8;
  const size_t step = std::max(std::bit_floor(rows.size()) / 4, kLeastStep);
  const size_t more = rows.size() <= kLeastStep / 2 ? 0 : (step - (rows.size() % step)) % step;
  rows.back().weight /= static_cast<double>(more + 1);
  rows.resize(rows.size() + more, StandIn(rows.back()));
}

struct Merged {
  Table keys;
  std::vector<StandIn> rows;
};

std::optional<Merged> merge(const RowFeatures& features, int count) {
  const double width = features.width(FeatureSet::Others);
  const bool has_keys = features.width(FeatureSet::Keys) > 0;
  if ((width + features.width(FeatureSet::Keys)) * count > kMostCells ||
      (has_keys && !may_repeat(features, count)))
    return std::nullopt;
  const int most = static_cast<int>(kMostKept * count);
  if (features.factors() != Factors::None && (width > most || width * width * count > kMostProducts))
    return std::nullopt;
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  Table keys = features.tabulate(all, FeatureSet::Keys);
  const std::optional<Groups> groups = equal_rows(keys, most);
  if (!groups) return std::nullopt;
  std::optional<std::vector<StandIn>> rows =
      stand_ins(features.tabulate(all, FeatureSet::Others), *groups, features.factors());
  if (!rows) return std::nullopt;
  if (has_keys) round_up_count(*rows);
  if (rows->size() > most) return std::nullopt;
  return Merged{std::move(keys), std::move(*rows)};
}

// On a row that is not a mean, each polynomial has only its part of highest degree.
class RowMerger : public Rewriter {
  struct Lookup {
    const Feature* feature;
    TensorPtr table;
  };

  void analyse(const Function& function) override { uses_ = Uses(function); }

  void rewrite(const Stmt& stmt) override {
    if (features_ != nullptr) return in_rows(stmt);
    const int count =
        stmt.op == Op::Map && stmt.results.empty() ? MapOp(stmt).trip_count()->as_int().value_or(0) : 0;
    if (count < kFewestRows || effects_of(stmt).ordered) return copy(stmt);
    const RowFeatures features(stmt, uses_);
    const std::optional<Merged> merged =
        features.are_all_that_varies() ? merge(features, count) : std::nullopt;
    if (!merged) return copy(stmt);
    changed = true;
    features_ = &features;
    map_ = &stmt;
    build(*merged);
    features_ = nullptr;
  }

  // `cells` gives the part of a row that has these dims.
  static TensorPtr tensor(Scalar scalar, std::vector<int> dims, const Merged& merged,
                          const std::function<std::vector<double>(const StandIn&)>& cells) {
    dims.insert(dims.begin(), static_cast<int>(merged.rows.size()));
    Tensor made{scalar, std::move(dims)};
    for (const StandIn& row : merged.rows) {
      for (const double cell : cells(row))
        is_real(scalar) ? made.reals.push_back(cell) : made.ints.push_back(static_cast<int32_t>(cell));
    }
    return std::make_shared<Tensor>(std::move(made));
  }

  void make_tables(const Merged& merged) {
    lookups_.clear();
    int keys = 0, others = 0;
    for (const Feature& feature : features_->all()) {
      int& first = feature.is_key ? keys : others;
      const auto cells = [&](const StandIn& row) {
        const auto some = (feature.is_key ? merged.keys.row(row.like) : std::span(row.values))
                              .subspan(first, feature.width());
        return std::vector(some.begin(), some.end());
      };
      const Scalar scalar = feature.is_key ? feature.value->type.scalar : Scalar::F64;
      lookups_[feature.value->def] = {&feature, tensor(scalar, feature.dims(), merged, cells)};
      first += feature.width();
    }
  }

  void build(const Merged& merged) {
    Builder& b = builder();
    make_tables(merged);
    const TensorPtr weights =
        tensor(Scalar::F64, {}, merged, [](const StandIn& row) { return std::vector{row.weight}; });
    const TensorPtr means = tensor(Scalar::I32, {}, merged,
                                   [](const StandIn& row) { return std::vector{row.is_mean ? 1.0 : 0.0}; });
    b.map(b.integer(static_cast<int>(merged.rows.size())), [&](Value* row) {
      row_ = row;
      weight_ = b.index(b.data(weights), {row});
      is_mean_ = b.eq(b.index(b.data(means), {row}), b.integer(1));
      return rewrite_block(map_->body(), {row});
    });
  }

  // As a term of a polynomial of this degree.
  Value* term(const Value* old, int degree) {
    Builder& b = builder();
    return features_->degree(old) < degree ? b.select(is_mean_, get(old), b.real(0)) : get(old);
  }

  Values terms(const Values& old, const Value* sum) {
    Values values;
    for (const Value* value : old)
      values.push_back(value->type.is_real_scalar() ? term(value, features_->degree(sum)) : get(value));
    return values;
  }

  void in_rows(const Stmt& stmt) {
    Builder& b = builder();
    if (auto found = lookups_.find(&stmt); found != lookups_.end()) {
      Values at{row_};
      for (const Stmt* loop : found->second.feature->loops) at.push_back(get(CountedOp(*loop).index()));
      return bind(stmt.result(), b.index(b.data(found->second.table), at));
    }
    if (!features_->is_computed(stmt)) return;
    if (stmt.op == Op::AddTo) return add_to(stmt);
    if (stmt.op == Op::If) return branch(stmt);
    if (stmt.results.empty() || features_->degree(stmt.result()) == 0) return copy(stmt);
    switch (stmt.op) {
      case Op::ToReal: return bind(stmt.result(), get(stmt.operands[0]));
      case Op::NewAcc: return bind(stmt.result(), b.new_acc(terms(stmt.operands, stmt.result())[0]));
      case Op::Add:
      case Op::Sub:
      case Op::Select: return bind(stmt.result(), b.apply(stmt.op, terms(stmt.operands, stmt.result())));
      default: return copy(stmt);
    }
  }

  void add_to(const Stmt& stmt) {
    Builder& b = builder();
    const Value* acc = AddToOp(stmt).acc();
    const Value* added = AddToOp(stmt).value();
    b.add_to(get(acc), get(AddToOp(stmt).indexes()),
             defined_in(*map_, acc) ? term(added, features_->degree(acc)) : b.mul(weight_, term(added, 2)));
  }

  void branch(const Stmt& stmt) {
    const auto side = [&](const Block& block) {
      Values yields = rewrite_block(block);
      for (const Value* result : stmt.results)
        yields[result->position] = term(block.yields[result->position], features_->degree(result));
      return yields;
    };
    bind(stmt.results, rewrite_if(stmt, side));
  }

  Uses uses_;
  // Of the map that is being merged.
  const Stmt* map_ = nullptr;
  const RowFeatures* features_ = nullptr;
  std::unordered_map<const Stmt*, Lookup> lookups_;
  Value* row_ = nullptr;
  Value* weight_ = nullptr;
  Value* is_mean_ = nullptr;
};

}  // namespace

std::optional<Program> use_sufficient_statistics(const Program& program) {
  return RowMerger().try_run(program);
}

}  // namespace stanpede::passes
