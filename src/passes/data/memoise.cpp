#include "passes/data/memoise.hpp"

#include <algorithm>

#include "analysis/cost.hpp"
#include "analysis/nesting.hpp"
#include "analysis/uses.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr double kLeastReuse = 4;     // iterations for each entry of a table
constexpr double kWorthALookUp = 12;  // the cost of a value

// A table has entries for keys that the data lacks, so the statement must be safe for any key in range.
bool is_total(Stmt& stmt) {
  bool total = true;
  walk(stmt, [&](const Stmt& inner) {
    if (inner.op != Op::Index) {
      total &= is_scalar_op(inner.op) || inner.op == Op::If || inner.op == Op::Loop;
      return;
    }
    const Values& shape = IndexOp(inner).array()->shape;
    for (size_t k = 0; k < shape.size(); ++k) {
      const Range index = IndexOp(inner).indexes()[k]->range;
      total &= shape[k] != nullptr && index.low >= 0 && index.high < shape[k]->range.low;
    }
  });
  return total;
}

// The statements of a map's body that depend on nothing in it but the key.
struct Memo {
  const Value* key;
  std::vector<const Stmt*> stmts;
  std::unordered_map<const Value*, double> costs;  // of their results, counting all that leads to them
  Values stored;

  Memo(const Block& body, const Value* key, const Uses& uses) : key(key), costs{{key, 0}} {
    for (Stmt* stmt : body.stmts) include(*stmt);
    for (const Stmt* stmt : stmts) {
      for (Value* result : stmt->results) {
        const auto is_outside = [&](const Use& use) {
          const Stmt* user = ancestor_in(body, use.stmt != nullptr ? use.stmt : use.block->owner);
          return user == nullptr || user->results.empty() || !costs.contains(user->result());
        };
        if (costs.at(result) >= kWorthALookUp && result->type.is_real_scalar() &&
            std::ranges::any_of(uses[result], is_outside)) {
          stored.push_back(result);
        }
      }
    }
  }

  void include(Stmt& stmt) {
    double cost = cost_of(stmt);
    bool is_keyed = false;
    for (const Value* input : free_values(stmt)) {
      if (input->block != stmt.parent) continue;
      if (!costs.contains(input)) return;
      is_keyed = true;
      cost = std::min(cost + costs.at(input), kWorthALookUp);
    }
    if (!is_keyed || !is_total(stmt)) return;
    stmts.push_back(&stmt);
    for (const Value* result : stmt.results) costs[result] = cost;
  }
};

class Memoiser : public Rewriter {
  struct Table {
    Value* entries;
    const Value* key;
  };

  void analyse(const Function& function) override { uses_ = Uses(function); }

  void rewrite(const Stmt& stmt) override {
    if (stmt.op == Op::Map) make_tables(stmt);
    copy(stmt);
    Builder& b = builder();
    for (const Value* result : stmt.results) {
      auto found = tables_.find(result);
      if (found == tables_.end()) continue;
      const auto [entries, key] = found->second;
      bind(result, b.index(entries, {b.sub(get(key), b.integer(static_cast<int>(key->range.low)))}));
    }
  }

  void make_tables(const Stmt& map) {
    Builder& b = builder();
    for (const Stmt* read : map.body().stmts) {
      if (read->op != Op::Index || read->result()->type != kInt) continue;
      const Range range = read->result()->range;
      const int64_t size = range.high - range.low + 1;
      if (static_cast<double>(size) * kLeastReuse > static_cast<double>(MapOp(map).trip_count()->range.low))
        continue;
      const Memo memo(map.body(), read->result(), uses_);
      if (memo.stored.empty()) continue;
      changed = true;
      const Values tables = b.map(b.integer(static_cast<int>(size)), [&](Value* entry) {
        bind(memo.key, b.add(entry, b.integer(static_cast<int>(range.low))));
        for (const Stmt* step : memo.stmts) copy(*step);
        return get(memo.stored);
      });
      for (size_t k = 0; k < tables.size(); ++k)
        tables_.try_emplace(memo.stored[k], Table{tables[k], memo.key});
    }
  }

  Uses uses_;
  std::unordered_map<const Value*, Table> tables_;
};

}  // namespace

std::optional<Program> memoise(const Program& program) { return Memoiser().try_run(program); }

}  // namespace stanpede::passes
