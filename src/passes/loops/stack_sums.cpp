#include "passes/loops/stack_sums.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "analysis/uses.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// A longer row would be a large private array.
constexpr double kLongestRow = 64;

// A stacked acc is bound to the array of its sums so far and, within a map, to an acc for one row.
class Stacker : public Rewriter {
  void analyse(const Function& function) override { uses_ = Uses(function); }

  bool is_added_by_row(const Value* acc) const {
    if (acc->type.rank == 0 || likely_size(acc) > kLongestRow * likely_count(acc->shape[0])) return false;
    return std::ranges::all_of(uses_[acc], [&](const Use& use) {
      if (use.stmt->op == Op::Freeze) return true;
      const auto map = as<MapOp>(ancestor_in(*acc->block, use.stmt));
      const auto addition = as<AddToOp>(use.stmt);
      return map && addition && map->trip_count() == acc->shape[0] && addition->indexes()[0] == map->index();
    });
  }

  void rewrite(const Stmt& stmt) override {
    if (stmt.op == Op::NewAcc && is_added_by_row(stmt.result())) {
      changed = true;
      stacked_.insert(stmt.result());
      return bind(stmt.result(), get(NewAccOp(stmt).start()));
    }
    if (stmt.op == Op::Map && !stacked_.empty()) return map(stmt);
    if (const auto freeze = as<FreezeOp>(stmt); freeze && stacked_.contains(freeze->acc()))
      return bind(stmt.result(), get(freeze->acc()));
    const auto addition = as<AddToOp>(stmt);
    if (!addition || !stacked_.contains(addition->acc())) return copy(stmt);
    builder().add_to(get(addition->acc()), get(addition->indexes().subspan(1)), get(addition->value()));
  }

  void map(const Stmt& stmt) {
    Builder& b = builder();
    Values accs = captured_values(stmt);
    std::erase_if(
        accs, [&](const Value* value) { return !stacked_.contains(value) || value->block != stmt.parent; });
    bind(concat(stmt.results, accs), b.map(get(MapOp(stmt).trip_count()), [&](Value* i) {
      for (const Value* acc : accs) {
        Value* sums = get(acc);
        const auto element = [&](const Values& at) { return b.index(sums, concat({i}, at)); };
        bind(acc, b.new_acc(b.tabulate(slice(b.dims(sums), 1), element)));
      }
      Values yields = rewrite_block(stmt.body(), {i});
      for (const Value* acc : accs) yields.push_back(b.freeze(get(acc)));
      return yields;
    }));
  }

  Uses uses_;
  std::unordered_set<const Value*> stacked_;
};

}  // namespace

std::optional<Program> stack_sums(const Program& program) { return Stacker().try_run(program); }

}  // namespace stanpede::passes
