#include "passes/data/precompute.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/arrays.hpp"
#include "analysis/cost.hpp"
#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "analysis/uses.hpp"
#include "ir/scalar_ops.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr double kLeastReuse = 3;
// The cost of a value: one that all lanes share, and one that is gathered.
constexpr double kWorthALoad = 4;
constexpr double kWorthAGather = 12;

// An index, with the bounds that it keeps wherever it is used.
struct Axis {
  const Value* index;
  Range range;

  int length() const { return static_cast<int>(range.high - range.low + 1); }
};

// A value that the indexes determine, given all that lies outside the loop.
struct Keyed {
  std::vector<Axis> axes;
  double cost = 0;

  void include(const Axis& axis) {
    auto same = std::ranges::find(axes, axis.index, &Axis::index);
    if (same == axes.end()) return axes.push_back(axis);
    same->range = meet(same->range, axis.range);
  }

  double size() const {
    double size = 1;
    for (const Axis& axis : axes) size *= std::max(axis.length(), 0);
    return size;
  }
};

class Precomputer : public Rewriter {
  struct Table {
    Value* entries;
    std::vector<Axis> axes;
  };

  void analyse(const Function& function) override { uses_ = Uses(function); }

  void rewrite(const Stmt& stmt) override {
    if (stmt.op == Op::Map || stmt.op == Op::Loop) make_tables(stmt);
    auto found = stmt.results.empty() ? tables_.end() : tables_.find(stmt.result());
    if (found == tables_.end()) return copy(stmt);
    Builder& b = builder();
    Values at;
    for (const Axis& axis : found->second.axes)
      at.push_back(b.sub(get(axis.index), b.integer(static_cast<int>(axis.range.low))));
    bind(stmt.result(), b.index(found->second.entries, at));
  }

  void make_tables(const Stmt& loop) {
    keyed_.clear();
    std::vector<const Value*> in_order;
    walk(loop.body(), [&](const Stmt& stmt) {
      std::optional<Keyed> keyed = stmt.op == Op::Index ? read(stmt, loop) : combined(stmt, loop);
      if (!keyed || keyed->size() == 0 || kLeastReuse * keyed->size() > frequency(stmt.parent, loop.parent))
        return;
      keyed_[stmt.result()] = std::move(*keyed);
      in_order.push_back(stmt.result());
    });
    for (const Value* value : in_order) {
      if (is_worth_a_table(value)) make_table(value);
    }
  }

  // Entries that the program never reads get a cotangent of zero. That is safe only beside finite factors,
  // which the data need not be there.
  static std::optional<Keyed> read(const Stmt& stmt, const Stmt& loop) {
    const Value* array = IndexOp(stmt).array();
    if (!stmt.result()->type.is_real_scalar() || array->is(Op::Data) || defined_in(loop, array) ||
        !has_constant_shape(array))
      return std::nullopt;
    Keyed keyed;
    for (size_t k = 0; k < array->shape.size(); ++k) {
      const Value* index = IndexOp(stmt).indexes()[k];
      const Range range{std::max<int64_t>(index->range.low, 0),
                        std::min<int64_t>(index->range.high, *array->shape[k]->as_int() - 1)};
      if (range.high < range.low) return std::nullopt;
      if (index->is_constant()) continue;
      if (!defined_in(loop, index)) return std::nullopt;
      keyed.include({index, range});
    }
    return keyed;
  }

  std::optional<Keyed> combined(const Stmt& stmt, const Stmt& loop) const {
    if (!is_scalar_op(stmt.op) && (stmt.op != Op::CustomDerivative || !stmt.result()->type.is_real_scalar()))
      return std::nullopt;
    if (stmt.result()->type == kInt || tables_.contains(stmt.result())) return std::nullopt;
    Keyed keyed{.cost = cost_of(stmt) > 1 ? cost_of(stmt) : 0};
    for (const Value* operand : stmt.operands) {
      if (!defined_in(loop, operand)) continue;
      auto found = keyed_.find(operand);
      if (found == keyed_.end()) return std::nullopt;
      for (const Axis& axis : found->second.axes) keyed.include(axis);
      keyed.cost = std::min(keyed.cost + found->second.cost, kWorthAGather);
    }
    return keyed;
  }

  // Without an inner loop's counter among its keys, `memoise` does as well with fewer scatters.
  bool is_worth_a_table(const Value* value) const {
    const Keyed& keyed = keyed_.at(value);
    const size_t counters = std::ranges::count_if(keyed.axes, [](const Axis& axis) {
      return axis.index->def == nullptr ||
             (axis.index->is(Op::Add) && axis.index->def->operands[0]->def == nullptr);
    });
    const auto leaves = [&](const Use& use) {
      return use.stmt == nullptr || use.stmt->results.empty() || !keyed_.contains(use.stmt->result());
    };
    return counters > 0 && keyed.cost >= (counters == keyed.axes.size() ? kWorthALoad : kWorthAGather) &&
           std::ranges::any_of(uses_[value], leaves);
  }

  void make_table(const Value* value) {
    Builder& b = builder();
    changed = true;
    const std::vector<Axis>& axes = keyed_.at(value).axes;
    Values dims;
    for (const Axis& axis : axes) dims.push_back(b.integer(axis.length()));
    Value* entries = b.tabulate(dims, [&](const Values& at) {
      for (size_t k = 0; k < axes.size(); ++k)
        bind(axes[k].index, b.add(at[k], b.integer(static_cast<int>(axes[k].range.low))));
      std::unordered_set<const Value*> built;
      build_with_inputs(value, built);
      return get(value);
    });
    tables_[value] = {entries, axes};
  }

  void build_with_inputs(const Value* value, std::unordered_set<const Value*>& built) {
    if (!keyed_.contains(value) || !built.insert(value).second) return;
    for (const Value* operand : value->def->operands) build_with_inputs(operand, built);
    copy(*value->def);
  }

  Uses uses_;
  std::unordered_map<const Value*, Keyed> keyed_;  // within the latest loop
  std::unordered_map<const Value*, Table> tables_;
};

}  // namespace

std::optional<Program> precompute(const Program& program) { return Precomputer().try_run(program); }

}  // namespace stanpede::passes
