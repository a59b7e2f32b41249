#include <algorithm>
#include <unordered_set>

#include "analysis/nesting.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"
#include "targets/gpu/passes/scatters.hpp"

namespace stanpede::targets::gpu {

using namespace ir;
using namespace analysis;
using namespace passes;

namespace {

// A thread's registers hold about this many sums, beside the row that it reads.
constexpr double kWidestInRegisters = 96;
constexpr double kFewestRows = 256;

// Maps of constant size, each within the last, that do nothing but compute scalars and add them.
struct Sweep {
  std::vector<const Stmt*> maps;
  Values taken;  // the scalars that they take from their row, apart from its number
};

class Interchanger : public Rewriter {
  void rewrite(const Stmt& stmt) override {
    if (moved_.contains(&stmt)) return;
    std::vector<Sweep> sweeps;
    if (stmt.op == Op::Map && likely_count(MapOp(stmt).trip_count()) >= kFewestRows) {
      for (const Stmt* inner : stmt.body().stmts) {
        if (std::optional<Sweep> sweep = wide_sweep(stmt, *inner)) sweeps.push_back(*sweep);
      }
    }
    sweeps.empty() ? copy(stmt) : interchange(stmt, sweeps);
  }

  static std::optional<Sweep> wide_sweep(const Stmt& rows, const Stmt& first) {
    Sweep sweep;
    double width = 1;
    for (const Stmt* map = &first; map != nullptr;) {
      if (map->op != Op::Map || !map->results.empty() || !MapOp(*map).trip_count()->is_constant())
        return std::nullopt;
      sweep.maps.push_back(map);
      width *= likely_count(MapOp(*map).trip_count());
      const std::vector<Stmt*>& body = map->body().stmts;
      map = !body.empty() && body.back()->op == Op::Map ? body.back() : nullptr;
      const auto can_move = [&](const Stmt* stmt) {
        if (stmt->op == Op::AddTo) return map == nullptr && is_same_for_all_rows(rows, sweep, *stmt);
        return stmt == map || stmt->op == Op::Index || is_scalar_op(stmt->op);
      };
      if (!std::ranges::all_of(body, can_move)) return std::nullopt;
    }
    if (width <= kWidestInRegisters) return std::nullopt;
    for (Value* value : free_values(first)) {
      if (!defined_in(rows, value) || value == MapOp(rows).index()) continue;
      if (!value->type.is_scalar()) return std::nullopt;
      sweep.taken.push_back(value);
    }
    return sweep;
  }

  static bool is_same_for_all_rows(const Stmt& rows, const Sweep& sweep, const Stmt& add) {
    const std::function<bool(const Value*)> is_same = [&](const Value* value) {
      if (value->is_constant() || !defined_in(rows, value)) return true;
      if (!defined_in(*sweep.maps.front(), value)) return false;
      return value->def == nullptr || std::ranges::all_of(value->def->operands, is_same);
    };
    return is_same(AddToOp(add).acc()) && std::ranges::all_of(AddToOp(add).indexes(), is_same);
  }

  void interchange(const Stmt& rows, const std::vector<Sweep>& sweeps) {
    Builder& b = builder();
    Values taken;
    for (const Sweep& sweep : sweeps) {
      moved_.insert(sweep.maps.front());
      taken = concat(taken, sweep.taken);
    }
    Value* count = get(MapOp(rows).trip_count());
    const Values results = b.map(count, [&](Value* i) {
      const Values yields = rewrite_block(rows.body(), {i});
      return concat(yields, get(taken));
    });
    bind(rows.results, slice(results, 0, taken.size()));
    for (const Sweep& sweep : sweeps) {
      Values dims;
      for (const Stmt* map : sweep.maps) dims.push_back(get(MapOp(*map).trip_count()));
      b.for_each(concat(dims, {count}), [&](const Values& indexes) {
        bind(MapOp(rows).index(), indexes.back());
        for (size_t k = 0; k < taken.size(); ++k)
          bind(taken[k], b.index(results[rows.results.size() + k], {indexes.back()}));
        copy_flat(sweep, indexes);
      });
    }
  }

  void copy_flat(const Sweep& sweep, const Values& indexes) {
    for (size_t level = 0; level < sweep.maps.size(); ++level) {
      bind(MapOp(*sweep.maps[level]).index(), indexes[level]);
      for (const Stmt* stmt : sweep.maps[level]->body().stmts) {
        if (stmt->op != Op::Map) copy(*stmt);
      }
    }
  }

  std::unordered_set<const Stmt*> moved_;
};

}  // namespace

Program interchange_wide_sums(const Program& program) { return Interchanger().run(program); }

}  // namespace stanpede::targets::gpu
