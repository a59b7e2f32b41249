#include "passes/data/row_features.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "analysis/arrays.hpp"
#include "analysis/nesting.hpp"
#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr double kMostColumns = 4096;
constexpr size_t kRowsAtOnce = 512;

bool is_counter(const Value* value) {
  const auto loop =
      as<CountedOp>(value->def == nullptr && !value->is_constant() ? value->block->owner : nullptr);
  return loop && value == loop->index() && loop->trip_count()->is_constant();
}

bool belongs(const Feature& feature, FeatureSet set) { return feature.is_key == (set == FeatureSet::Keys); }

// Computes with the data, for several rows at once.
class Columns {
 public:
  using Column = std::vector<double>;

  Columns(const Value* index, std::span<const int> rows) : length_(rows.size()) {
    known_[index].assign(rows.begin(), rows.end());
  }

  void set(const Value* counter, int number) { known_[counter].assign(length_, number); }

  const Column& of(const Value* value) {
    if (auto found = known_.find(value); found != known_.end()) return found->second;
    Column column(length_, value->number);
    if (!value->is_constant()) value->is(Op::Index) ? read(*value->def, column) : apply(*value->def, column);
    return known_[value] = std::move(column);
  }

 private:
  // A read that is out of range is one that the program does not make.
  void read(const Stmt& stmt, Column& column) {
    const Tensor& tensor = *IndexOp(stmt).array()->def->data;
    std::ranges::fill(column, 0);
    for (size_t k = 0; k < tensor.dims.size(); ++k) {
      const Column& at = of(IndexOp(stmt).indexes()[k]);
      for (size_t row = 0; row < length_; ++row)
        column[row] =
            at[row] >= 0 && at[row] < tensor.dims[k] ? (column[row] * tensor.dims[k]) + at[row] : NAN;
    }
    const double any = tensor.size() > 0 ? tensor.at(0) : 0;
    for (double& cell : column) cell = std::isnan(cell) ? any : tensor.at(static_cast<size_t>(cell));
  }

  void apply(const Stmt& stmt, Column& column) {
    std::vector<const Column*> operands;
    for (const Value* operand : stmt.operands) operands.push_back(&of(operand));
    std::array<double, 3> numbers{};
    for (size_t row = 0; row < length_; ++row) {
      for (size_t k = 0; k < operands.size(); ++k) numbers[k] = (*operands[k])[row];
      column[row] = compute(stmt.op, stmt.operands[0]->type.scalar, numbers);
    }
  }

  size_t length_;
  std::unordered_map<const Value*, Column> known_;
};

}  // namespace

std::vector<int> Feature::dims() const {
  std::vector<int> dims(loops.size());
  std::ranges::transform(loops, dims.begin(),
                         [](const Stmt* loop) { return *CountedOp(*loop).trip_count()->as_int(); });
  return dims;
}

int Feature::width() const {
  const std::vector<int> all = dims();
  return static_cast<int>(
      std::min(std::accumulate(all.begin(), all.end(), 1.0, std::multiplies()), 2 * kMostColumns));
}

RowFeatures::RowFeatures(const Stmt& map, const Uses& uses) : map_(map), uses_(uses) {
  collect(map.body());
  complete_ = complete_ && !needed_.contains(MapOp(map).index()) && width(FeatureSet::Others) <= kMostColumns;
  if (complete_) find_degrees();
}

int RowFeatures::width(FeatureSet set) const {
  int total = 0;
  for (const Feature& feature : features_) total += belongs(feature, set) ? feature.width() : 0;
  return total;
}

Table RowFeatures::tabulate(const std::vector<int>& rows, FeatureSet set) const {
  Table table{static_cast<int>(rows.size()), width(set)};
  table.cells.resize(rows.size() * table.width);
  for (size_t top = 0; top < rows.size(); top += kRowsAtOnce) {
    const auto some = std::span(rows).subspan(top, std::min(kRowsAtOnce, rows.size() - top));
    size_t first_cell = top * table.width;
    for (const Feature& feature : features_) {
      const std::vector<int> dims = feature.dims();
      for (int at = 0; belongs(feature, set) && at < feature.width(); ++at, ++first_cell) {
        Columns columns(MapOp(map_).index(), some);
        for (int k = static_cast<int>(dims.size()), rest = at; k-- > 0; rest /= dims[k])
          columns.set(CountedOp(*feature.loops[k]).index(), rest % dims[k]);
        const Columns::Column& column = columns.of(feature.value);
        for (size_t row = 0; row < some.size(); ++row)
          table.cells[first_cell + (row * table.width)] = column[row];
      }
    }
  }
  return table;
}

const RowFeatures::Origin& RowFeatures::origin(const Value* value) {
  if (auto found = origins_.find(value); found != origins_.end()) return found->second;
  Origin result{.is_data = value->is_constant()};
  if (value == MapOp(map_).index()) {
    result = {.is_data = true, .by_row = true};
  } else if (is_counter(value) && defined_in(map_, value)) {
    result = {.is_data = true, .loops = {value->block->owner}};
  } else if (reads_data(value) || (value->def != nullptr && is_scalar_op(value->def->op))) {
    result.is_data = true;
    for (const Value* operand : slice(value->def->operands, reads_data(value) ? 1 : 0)) {
      const Origin& part = origin(operand);
      result.is_data &= part.is_data;
      result.by_row |= part.by_row;
      for (const Stmt* loop : part.loops) {
        if (std::ranges::count(result.loops, loop) == 0) result.loops.push_back(loop);
      }
    }
  }
  return origins_[value] = std::move(result);
}

// Integers stay as they are read, for `memoise` and the targets to make use of.
bool RowFeatures::is_feature(const Value* value) {
  if (value->def == nullptr || !origin(value).is_data || !origin(value).by_row) return false;
  return reads_data(value) || (value->type.is_real_scalar() &&
                               std::ranges::all_of(value->def->operands, [&](const Value* operand) {
                                 return operand->type.is_real_scalar() && !operand->is(Op::ToReal);
                               }));
}

void RowFeatures::collect(const Block& block) {
  need(block.yields);
  for (size_t k = block.stmts.size(); k-- > 0;) {
    const Stmt& stmt = *block.stmts[k];
    if (is_scalar_op(stmt.op) || stmt.op == Op::Index) {
      if (!needed_.contains(stmt.result())) continue;
      if (is_feature(stmt.result())) {
        features_.push_back({stmt.result(), origin(stmt.result()).loops});
        continue;
      }
    }
    if (const auto addition = as<AddToOp>(stmt))
      complete_ &= defined_in(map_, addition->acc()) || addition->value()->is_real();
    computed_.insert(&stmt);
    need(stmt.operands);
    for (const Block* nested : stmt.blocks) collect(*nested);
  }
}

void RowFeatures::need(const Values& values) { needed_.insert(values.begin(), values.end()); }

int RowFeatures::degree(const Value* value) const {
  auto found = polynomials_.find(value);
  return found == polynomials_.end() ? 0 : found->second.degree;
}

Factors RowFeatures::factors() const {
  if (highest_degree_ < 2) return Factors::None;
  return keys_multiply_ ? Factors::ForEachGroup : Factors::One;
}

// Starts with no keys, and makes as few as it must.
void RowFeatures::find_degrees() {
  do {
    polynomials_.clear();
    surplus_.clear();
    has_new_keys_ = keys_multiply_ = false;
    highest_degree_ = 0;
    for (int k = 0; k < features_.size(); ++k) {
      if (!features_[k].is_key) polynomials_[features_[k].value] = {1, {k}};
    }
    visit(map_.body());
    if (!has_new_keys_) make_keys(surplus_);
  } while (has_new_keys_);
}

void RowFeatures::visit(const Block& block) {
  for (const Stmt* stmt : block.stmts) {
    if (!computed_.contains(stmt)) continue;
    for (const Block* nested : stmt->blocks) {
      visit(*nested);
      if (stmt->op != Op::If) make_keys(nested->yields);
    }
    visit(*stmt);
  }
}

void RowFeatures::visit(const Stmt& stmt) {
  const Values& operands = stmt.operands;
  if (stmt.op == Op::If) {
    make_keys(operands);
    for (const Value* result : stmt.results) {
      for (const Block* side : stmt.blocks) include(result, side->yields[result->position]);
      keys_multiply_ |= degree(result) > 0 && may_vary_by_row(IfOp(stmt).condition());
    }
    return;
  }
  if (std::ranges::none_of(operands, [&](const Value* operand) { return degree(operand) > 0; })) return;
  switch (stmt.op) {
    case Op::Select:
      make_keys(Values{SelectOp(stmt).condition()});
      keys_multiply_ |= may_vary_by_row(SelectOp(stmt).condition());
      [[fallthrough]];
    case Op::Add:
    case Op::Sub:
    case Op::Neg:
    case Op::ToReal:
    case Op::NewAcc:
    case Op::Freeze:
      for (const Value* operand : operands) include(stmt.result(), operand);
      return;
    case Op::Div: make_keys(Values{operands[1]}); [[fallthrough]];
    case Op::Mul: return visit_product(stmt);
    case Op::AddTo: {
      const AddToOp addition(stmt);
      make_keys(addition.indexes());
      if (degree(addition.value()) == 0) return;
      keys_multiply_ |= !runs_alike_for_all_rows(stmt);
      if (defined_in(map_, addition.acc())) return include(addition.acc(), addition.value());
      highest_degree_ = std::max(highest_degree_, degree(addition.value()));
      return;
    }
    default:
      if (!only_tests_finiteness(stmt)) make_keys(operands);
  }
}

void RowFeatures::visit_product(const Stmt& stmt) {
  const Value* a = stmt.operands[0];
  const Value* b = stmt.operands[1];
  include(stmt.result(), a);
  include(stmt.result(), b);
  if (!stmt.result()->type.is_real_scalar()) return;
  if (degree(a) == 0 || degree(b) == 0) {
    keys_multiply_ |= may_vary_by_row(degree(a) == 0 ? a : b);
    return;
  }
  Polynomial& product = polynomials_.at(stmt.result());
  product.degree = std::min(degree(a) + degree(b), 3);
  if (a != b && product.multipliers.empty()) {
    // Integers are likelier to repeat.
    const auto reals = [&](const Value* side) {
      return std::ranges::count_if(polynomials_.at(side).sources,
                                   [&](int k) { return features_[k].value->type.is_real_scalar(); });
    };
    product.multipliers = polynomials_.at(reals(a) <= reals(b) ? a : b).sources;
  }
  if (product.degree > 2 && surplus_.empty())
    surplus_ = product.multipliers.empty() ? product.sources : product.multipliers;
}

void RowFeatures::include(const Value* sum, const Value* term) {
  if (degree(term) == 0) return;
  const Polynomial& part = polynomials_.at(term);
  if (!sum->is_real() || sum->type.rank > 0) return make_keys(part.sources);
  Polynomial& whole = polynomials_[sum];
  whole.degree = std::max(whole.degree, part.degree);
  whole.sources.insert(part.sources.begin(), part.sources.end());
  whole.multipliers.insert(part.multipliers.begin(), part.multipliers.end());
}

void RowFeatures::make_keys(const Sources& sources) {
  for (const int k : sources) has_new_keys_ |= !std::exchange(features_[k].is_key, true);
}

void RowFeatures::make_keys(const Values& values) {
  for (const Value* value : values) {
    if (degree(value) > 0) make_keys(polynomials_.at(value).sources);
  }
}

// A polynomial that is not finite for a row is not finite for the mean either.
bool RowFeatures::only_tests_finiteness(const Stmt& stmt) const {
  const auto is_only_checked = [&](const Value* truth) {
    return std::ranges::all_of(uses_[truth], [](const Use& use) {
      return use.stmt != nullptr && use.stmt->op == Op::Check && use.stmt->site->kind == Site::Kind::Reject;
    });
  };
  if (stmt.op == Op::Eq) return stmt.operands[0] == stmt.operands[1] && is_only_checked(stmt.result());
  return stmt.op == Op::Abs && std::ranges::all_of(uses_[stmt.result()], [&](const Use& use) {
           return use.stmt != nullptr && use.stmt->op == Op::Lt && use.stmt->operands[1]->is(HUGE_VAL) &&
                  is_only_checked(use.stmt->result());
         });
}

bool RowFeatures::may_vary_by_row(const Value* value) {
  if (value->is_constant() || !defined_in(map_, value)) return false;
  if (value->def == nullptr) return value == MapOp(map_).index() || !is_counter(value);
  if (auto found = varying_.find(value); found != varying_.end()) return found->second;
  const bool varies =
      !value->def->blocks.empty() || value->is(Op::Freeze) || value->is(Op::Pop) ||
      std::ranges::any_of(value->def->operands, [&](const Value* v) { return may_vary_by_row(v); });
  return varying_[value] = varies;
}

bool RowFeatures::runs_alike_for_all_rows(const Stmt& add_to) {
  for (const Stmt* owner = add_to.parent->owner; owner != &map_; owner = owner->parent->owner) {
    if (owner->op == Op::While || may_vary_by_row(ControlOp(*owner).control())) return false;
  }
  return std::ranges::none_of(AddToOp(add_to).indexes(),
                              [&](const Value* at) { return may_vary_by_row(at); });
}

}  // namespace stanpede::passes
