#include "passes/simplify/simplify.hpp"

#include <algorithm>
#include <map>

#include "analysis/dataflow.hpp"
#include "analysis/queries.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// The invariant values whose sum an integer carry gains in each iteration, if it is such a counter.
bool find_steps(const Stmt& loop, const Value* arg, Value* value, Values& steps) {
  if (value == arg) return true;
  if (!value->is(Op::Add) || arg->type != kInt) return false;
  for (const int side : {0, 1}) {
    Value* step = value->def->operands[side];
    if (defined_in(loop, step)) continue;
    steps.push_back(step);
    return find_steps(loop, arg, value->def->operands[1 - side], steps);
  }
  return false;
}

// Whether the statement adds the same term to the same element in each iteration of a map that surely runs.
bool repeats(const Stmt& stmt) {
  const Stmt* map = stmt.parent->owner;
  return stmt.op == Op::AddTo && map != nullptr && map->op == Op::Map && map->operands[0]->range.low > 0 &&
         std::ranges::none_of(stmt.operands, [&](const Value* operand) { return defined_in(*map, operand); });
}

class Simplifier : public Rewriter {
 public:
  explicit Simplifier(Phase phase) : pending_(phase == Phase::BeforeAd) {}

 private:
  void analyse(const Function& function) override {
    builder().speculates = !pending_;
    uses_ = Uses(function);
    varied_ = pending_ ? varied_values(function) : ValueSet(function);
  }

  void rewrite(const Stmt& stmt) override {
    switch (stmt.op) {
      case Op::CustomDerivative: return custom_derivative(stmt);
      case Op::Routine: return routine(stmt);
      case Op::Loop: return loop(stmt);
      case Op::While:
        return get(stmt.operands[0])->is(0) ? bind(stmt.results, get(slice(stmt.operands, 1))) : copy(stmt);
      case Op::Map:
        get(stmt.operands[0])->is(0) ? empty_map(stmt) : copy(stmt);
        return add_repeated_terms(stmt);
      case Op::AddTo:
        if (!repeats(stmt)) copy(stmt);
        return;
      case Op::Update: return is_overwritten(stmt) ? bind(stmt.result(), get(stmt.operands[0])) : copy(stmt);
      default: return copy(stmt);
    }
  }

  bool is_overwritten(const Stmt& write) const {
    const std::span<const Use> uses = uses_[write.result()];
    const Stmt* next = uses.size() == 1 ? uses[0].stmt : nullptr;
    return next != nullptr && next->op == Op::Update &&
           slice(next->operands, 1, 1) == slice(write.operands, 1, 1);
  }

  // One decomposition gives both a matrix's eigenvalues and its eigenvectors.
  void routine(const Stmt& stmt) {
    Values& results = routines_[{stmt.routine, get(stmt.operands)}];
    if (results.empty() || !builder().in_scope(results[0]))
      results = builder().routine(*stmt.routine, get(stmt.operands));
    bind(stmt.results, results);
  }

  void custom_derivative(const Stmt& stmt) {
    Values pairs;
    for (size_t k = 1; k < stmt.operands.size(); k += 2) {
      if (varied_[stmt.operands[k]])
        pairs.insert(pairs.end(), {get(stmt.operands[k]), get(stmt.operands[k + 1])});
    }
    Value* value = get(stmt.operands[0]);
    bind(stmt.result(),
         pairs.empty() && !varied_[stmt.operands[0]] ? value : builder().custom_derivative(value, pairs));
  }

  void add_repeated_terms(const Stmt& map) {
    Builder& b = builder();
    for (const Stmt* stmt : map.body().stmts) {
      if (!repeats(*stmt)) continue;
      const Values operands = get(stmt->operands);
      Value* n = get(map.operands[0]);
      if (operands.back()->type == kReal) n = b.apply(Op::ToReal, {n});
      b.add_to(operands[0], slice(operands, 1, 1), b.mul(n, operands.back()));
    }
  }

  void empty_map(const Stmt& stmt) {
    for (const Value* result : stmt.results) {
      bind(result, builder().fill(builder().zero(result->type.scalar), get(result->shape)));
    }
  }

  void loop(const Stmt& stmt) {
    Builder& b = builder();
    Value* n = get(stmt.operands[0]);
    if (n->is(0)) return bind(stmt.results, get(slice(stmt.operands, 1)));
    std::vector<std::pair<Carry, Values>> counters;
    Values starts, args, yields, results;
    for (const Carry& carry : carries_of(stmt)) {
      if (Values steps; carry.yield == carry.start || find_steps(stmt, carry.arg, carry.yield, steps)) {
        counters.emplace_back(carry, steps);
        continue;
      }
      starts.push_back(carry.start);
      args.push_back(carry.arg);
      yields.push_back(carry.yield);
      results.push_back(carry.result);
    }
    const auto after = [&](Value* trips, const Carry& carry, const Values& steps) {
      Value* total = get(carry.start);
      for (const Value* step : steps) total = b.add(total, b.mul(trips, get(step)));
      return total;
    };
    bind(results, b.loop(n, get(starts), [&](Value* i, const Values& carries) {
      bind(args, carries);
      for (const auto& [carry, steps] : counters) bind(carry.arg, after(i, carry, steps));
      rewrite_block(stmt.body(), {i});
      return get(yields);
    }));
    for (const auto& [carry, steps] : counters) bind(carry.result, after(n, carry, steps));
  }

  bool pending_;
  Uses uses_;
  ValueSet varied_;
  std::map<std::pair<const Routine*, Values>, Values> routines_;
};

}  // namespace

Program simplify(const Program& program, Phase phase) { return Simplifier(phase).run(program); }

}  // namespace stanpede::passes
