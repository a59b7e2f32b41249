#include "passes/ad/store_solutions.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/cost.hpp"
#include "analysis/dataflow.hpp"
#include "analysis/effects.hpp"
#include "analysis/nesting.hpp"
#include "analysis/uses.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr double kMostElements = 1 << 24;

// The map's own index comes last, so that neighbouring iterations reach neighbouring elements.
Values table_dims(const Value* result, const Stmt& map) {
  Values dims = result->shape;
  const std::vector<const Stmt*> loops = loops_between(map, *result->def);
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop)
    dims.push_back(CountedOp(**loop).trip_count());
  return dims;
}

double table_size(const Value* result, const Stmt& map) {
  double size = 1;
  for (const Value* dim : table_dims(result, map))
    size *= dim == nullptr ? HUGE_VAL : static_cast<double>(std::max<int64_t>(dim->range.high, 1));
  return size;
}

class SolutionStorer : public Rewriter {
  void analyse(const Function& function) override {
    active_ = active_values(function);
    uses_ = Uses(function);
  }

  bool has_active_result(const Stmt& stmt) const {
    return std::ranges::any_of(stmt.results, [&](const Value* result) { return active_[result]; });
  }

  // A map that only adds to the log density is differentiated where it stands.
  bool is_run_again(const Stmt& map) const {
    bool fills_array = false;
    walk(map.body(), [&](const Stmt& stmt) {
      const auto addition = as<AddToOp>(stmt);
      fills_array |= addition && !addition->indexes().empty() && active_[addition->acc()] &&
                     !defined_in(map, addition->acc());
    });
    return fills_array || has_active_result(map);
  }

  void find_solutions(const Block& block, const Stmt& map) {
    for (const Stmt* stmt : block.stmts) {
      if (!holds_solver(*stmt)) continue;
      if (has_active_result(*stmt) || effects_of(*stmt).adds) {
        if (stmt->op == Op::While) continue;
        for (const Block* nested : stmt->blocks) find_solutions(*nested, map);
        continue;
      }
      Values used = stmt->results;
      std::erase_if(used, [&](const Value* result) { return uses_[result].empty(); });
      const auto fits = [&](const Value* result) { return table_size(result, map) <= kMostElements; };
      if (std::ranges::all_of(used, fits)) solutions_.emplace_back(stmt, used);
    }
  }

  void rewrite(const Stmt& stmt) override {
    if (map_ == nullptr) {
      if (stmt.op == Op::Map && is_run_again(stmt) && !effects_of(stmt).ordered)
        find_solutions(stmt.body(), stmt);
      return solutions_.empty() ? copy(stmt) : split(stmt);
    }
    const auto found = std::ranges::find(solutions_, &stmt, &Solution::first);
    if (found != solutions_.end()) return is_storing_ ? store(stmt, found->second) : load(found->second);
    // The first map makes the checks, and the second the sums.
    const bool is_left_out = is_storing_ ? stmt.op == Op::AddTo && !defined_in(*map_, AddToOp(stmt).acc())
                                         : stmt.op == Op::Check && stmt.site->kind != Site::Kind::Guard;
    if (!is_left_out) copy(stmt);
  }

  void split(const Stmt& map) {
    Builder& b = builder();
    changed = is_storing_ = true;
    map_ = &map;
    Values stored;
    for (const Solution& solution : solutions_) stored = concat(std::move(stored), solution.second);
    for (const Value* result : stored) {
      Values dims;
      for (const Value* dim : table_dims(result, map))
        dims.push_back(b.integer(static_cast<int>(std::max<int64_t>(dim->range.high, 1))));
      // Minus zero leaves every real as it is.
      tables_[result] = b.new_acc(b.fill(result->is_real() ? b.real(-0.0) : b.integer(0), dims));
    }
    b.map(get(MapOp(map).trip_count()), [&](Value* i) {
      rewrite_block(map.body(), {i});
      return Values{};
    });
    for (const Value* result : stored) {
      Value* table = b.freeze(tables_[result]);
      tables_[result] = result->is_real() ? b.detach(table) : table;
    }
    is_storing_ = false;
    copy(map);
    map_ = nullptr;
    solutions_.clear();
  }

  Values place_of(const Value* result, Values at) const {
    const std::vector<const Stmt*> loops = loops_between(*map_, *result->def);
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop)
      at.push_back(get(CountedOp(**loop).index()));
    return at;
  }

  void store(const Stmt& stmt, const Values& results) {
    Builder& b = builder();
    copy(stmt);
    for (const Value* result : results) {
      b.for_each(get(result->shape), [&](const Values& at) {
        Value* element = b.index(get(result), at);
        if (result->type.scalar == Scalar::Bool) element = b.select(element, b.integer(1), b.integer(0));
        b.add_to(tables_[result], place_of(result, at), element);
      });
    }
  }

  void load(const Values& results) {
    Builder& b = builder();
    for (const Value* result : results) {
      bind(result, b.tabulate(get(result->shape), [&](const Values& at) {
        Value* element = b.index(tables_[result], place_of(result, at));
        return result->type.scalar == Scalar::Bool ? b.eq(element, b.integer(1)) : element;
      }));
    }
  }

  using Solution = std::pair<const Stmt*, Values>;  // a statement, and those of its results that are used

  ValueSet active_;
  Uses uses_;
  const Stmt* map_ = nullptr;  // the one being split
  bool is_storing_ = false;
  std::vector<Solution> solutions_;
  std::unordered_map<const Value*, Value*> tables_;
};

}  // namespace

std::optional<Program> store_solutions(const Program& program) { return SolutionStorer().try_run(program); }

}  // namespace stanpede::passes
