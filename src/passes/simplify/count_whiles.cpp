#include "passes/simplify/count_whiles.hpp"

#include <algorithm>

#include "analysis/carries.hpp"
#include "analysis/dataflow.hpp"
#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

constexpr int64_t kMostIdleIterations = 256;

// A carry that gains 1 in each iteration. The while goes on only if its next value is below `bound + slack`.
struct Counter {
  Carry carry;
  const Value* bound;
  int slack;
};

// So that no sum of a few of them wraps.
bool is_moderate(const Value* value) {
  return value->range.low > INT32_MIN / 4 && value->range.high < INT32_MAX / 4;
}

std::optional<Counter> counter_in(const Stmt& loop, const Value* go) {
  if (go->is(Op::And)) {
    const std::optional<Counter> first = counter_in(loop, go->def->operands[0]);
    return first ? first : counter_in(loop, go->def->operands[1]);
  }
  if (!go->is(Op::Lt) && !go->is(Op::Le)) return std::nullopt;
  const Value* next = go->def->operands[0];
  const Value* bound = go->def->operands[1];
  if (next->type != kInt || !next->is(Op::Add) || !next->def->operands[1]->is(1)) return std::nullopt;
  if (defined_in(loop, bound) || !is_moderate(bound)) return std::nullopt;
  for (const Carry& carry : carries_of(loop)) {
    if (carry.yield == next && carry.arg == next->def->operands[0] && is_moderate(carry.start)) {
      return Counter{carry, bound, go->is(Op::Le) ? 1 : 0};
    }
  }
  return std::nullopt;
}

class WhileCounter : public Rewriter {
  void analyse(const Function& function) override { active_ = active_values(function); }

  void rewrite(const Stmt& stmt) override {
    const std::optional<Counter> counter =
        stmt.op == Op::While ? counter_in(stmt, WhileOp(stmt).next_condition()) : std::nullopt;
    if (!counter) return copy(stmt);
    Builder& b = builder();
    const Block& body = stmt.body();
    const Values operands = get(stmt.operands);
    const WhileOp loop(stmt, operands);
    Value* start = get(counter->carry.start);
    Value* span = b.add(b.sub(get(counter->bound), start), b.integer(counter->slack));
    Value* n = b.select(loop.first_condition(), b.apply(Op::Max, {span, b.integer(1)}), b.integer(0));
    if (!loop.next_condition()->is(Op::And)) {
      changed = true;
      return bind(stmt.results, b.loop(n, loop.starts(), [&](Value*, const Values& carries) {
        return slice(rewrite_block(body, carries), 1);
      }));
    }
    const auto is_active = [&](const Value* result) { return active_[result]; };
    if (n->range.high > kMostIdleIterations || std::ranges::none_of(stmt.results, is_active))
      return copy(stmt);
    changed = true;
    const Values results = b.loop(n, operands, [&](Value* i, const Values& state) {
      Values carries = slice(state, 1);
      carries[counter->carry.result->position] = b.add(start, i);
      return b.branch(state[0], [&] { return rewrite_block(body, carries); }, [&] { return state; });
    });
    bind(stmt.results, slice(results, 1));
  }

  ValueSet active_;
};

}  // namespace

std::optional<Program> count_whiles(const Program& program) { return WhileCounter().try_run(program); }

}  // namespace stanpede::passes
