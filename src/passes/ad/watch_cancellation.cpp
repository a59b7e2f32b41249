#include "passes/ad/watch_cancellation.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "analysis/dataflow.hpp"
#include "analysis/nesting.hpp"
#include "ir/runtime.hpp"
#include "passes/ad/partials.hpp"
#include "passes/rewriter.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

bool is_spectral(const Stmt& stmt) {
  return stmt.op == Op::Routine && stmt.routine->kind == RoutineKind::Spectral;
}

enum class Way : uint8_t { Forwards, Backwards };

// Follows the numbers alone, and neither their surrogates nor a way through another decomposition.
void spread(const Function& function, ValueSet& set, Way way) {
  bool has_grown = true;
  const FlowVisitor follow = [&](const Value* from, const Value* to) {
    if (way == Way::Backwards) std::swap(from, to);
    if (set[from] && !to->is_constant() && set.insert(to)) has_grown = true;
  };
  while (std::exchange(has_grown, false)) {
    std::vector<const Stmt*> stmts;
    walk(*function.body, [&](const Stmt& stmt) { stmts.push_back(&stmt); });
    if (way == Way::Backwards) std::ranges::reverse(stmts);
    for (const Stmt* stmt : stmts) {
      if (const auto custom = as<CustomDerivativeOp>(*stmt)) {
        follow(custom->value(), stmt->result());
      } else if (!is_spectral(*stmt)) {
        for_each_flow(*stmt, follow);
      }
    }
  }
}

std::vector<const Stmt*> decompositions_in(const Function& function) {
  std::vector<const Stmt*> all;
  walk(*function.body, [&](const Stmt& stmt) {
    // A solver's steps are in a while loop. The program that splits ties cannot help there.
    if (is_spectral(stmt) && !is_in_while(*stmt.parent)) all.push_back(&stmt);
  });
  return all;
}

constexpr int kValues = 1, kVectors = 2;  // the ranks of a decomposition's results

ValueSet computed_from(int rank, const Function& function) {
  ValueSet set(function);
  for (const Stmt* stmt : decompositions_in(function)) {
    for (const Value* result : stmt->results) {
      if (result->type.rank == rank) set.insert(result);
    }
  }
  spread(function, set, Way::Forwards);
  return set;
}

// Whether the vectors of several decompositions are used, and those of one without its values.
bool may_divide_vectors(const Function& function, const ValueSet& used) {
  const auto uses = [&](const Stmt* stmt, int rank) {
    return std::ranges::any_of(stmt->results,
                               [&](const Value* v) { return v->type.rank == rank && used[v]; });
  };
  std::vector<const Stmt*> all = decompositions_in(function);
  std::erase_if(all, [&](const Stmt* stmt) { return !uses(stmt, kVectors); });
  return all.size() > 1 && !std::ranges::all_of(all, [&](const Stmt* stmt) { return uses(stmt, kValues); });
}

// Whether two terms in the vectors are added, other than by one loop over their elements.
bool has_several_terms(const Function& function, const ValueSet& used) {
  const ValueSet of_vectors = computed_from(kVectors, function);
  const auto is_term = [&](const Value* v) {
    return v->type.is_real_scalar() && of_vectors[v] && used[v] && std::ranges::count(v->block->args, v) == 0;
  };
  bool found = false;
  walk(*function.body, [&](const Stmt& stmt) {
    if (stmt.op == Op::Add || stmt.op == Op::Sub)
      found = found || (used[stmt.result()] && std::ranges::all_of(stmt.operands, is_term));
    if (const auto loop = as<LoopOp>(stmt)) {
      for (size_t k = 0; k < stmt.results.size(); ++k) found = found || is_term(loop->starts()[k]);
    }
  });
  return found;
}

class Watcher : public Rewriter {
 public:
  explicit Watcher(const Program& density) : density_(density) {}

 private:
  void analyse(const Function& function) override {
    weights_ = weights_of_vectors(density_, function);
    ValueSet used(function);
    for (const Value* v : function.body->yields) used.insert(v);
    spread(function, used, Way::Backwards);
    marks_all_ = may_divide_vectors(function, used);
    marks_flat_steps_ = has_several_terms(function, used);
  }

  void rewrite(const Stmt& stmt) override {
    copy(stmt);
    if (!rounds(stmt) || !weights_[stmt.result()]) return;
    Builder& b = builder();
    Value* is_marked = marks_all_ ? b.boolean(true) : loses_digits(stmt);
    if (!is_marked) return;
    Value* plain = get(stmt.result());
    Value* mark = b.select(is_marked, b.real(std::numeric_limits<double>::quiet_NaN()), b.real(1));
    bind(stmt.result(), b.custom_derivative(plain, {plain, mark}));
    changed = true;
  }

  // By the step's condition number. Null where that is always about 1.
  Value* loses_digits(const Stmt& stmt) {
    if (stmt.op == Op::Mul || stmt.op == Op::Div || stmt.op == Op::Sqrt) return nullptr;
    Builder& b = builder();
    const Values operands = get(stmt.operands);
    const bool is_custom = stmt.op == Op::CustomDerivative;
    Value* change = nullptr;
    for (size_t k = is_custom ? 1 : 0; k < operands.size(); k += is_custom ? 2 : 1) {
      if (!weights_[stmt.operands[k]]) continue;
      Value* part = is_custom ? b.mul(operands[k], operands[k + 1])
                              : pull_back_scalar(b, stmt.op, operands, get(stmt.result()), k, operands[k]);
      part = b.apply(Op::Abs, {part});
      change = change ? b.add(change, part) : part;
    }
    if (!change) return nullptr;
    Value* size = b.apply(Op::Abs, {get(stmt.result())});
    const auto is_far_below = [&](Value* x, Value* y) { return b.lt(x, b.mul(b.real(1e-3), y)); };
    Value* cancels = is_far_below(size, change);
    return marks_flat_steps_ ? b.apply(Op::Or, {cancels, is_far_below(change, size)}) : cancels;
  }

  const Program& density_;
  ValueSet weights_;
  bool marks_all_ = false;
  bool marks_flat_steps_ = false;
};

}  // namespace

bool rounds(const Stmt& stmt) {
  if (const auto custom = as<CustomDerivativeOp>(stmt)) return !custom->detaches();
  return stmt.op <= Op::Div || (stmt.op >= Op::Sqrt && stmt.op < Op::Lgamma);
}

ValueSet weights_of_vectors(const Program& density, const Function& function) {
  const ValueSet active = active_values(function), of_values = computed_from(kValues, function),
                 of_vectors = computed_from(kVectors, function);
  if (&function != &density.entry()) {
    // A recursive function may be a part of the formula.
    const ValueSet outer = weights_of_vectors(density, density.entry());
    bool is_part = false;
    walk(*density.entry().body, [&](const Stmt& stmt) {
      for (const Value* v : stmt.results) is_part = is_part || (stmt.op == Op::Call && outer[v]);
    });
    if (is_part) return active;
  }
  ValueSet factors(function), weights(function);
  walk(*function.body, [&](const Stmt& stmt) {
    const bool is_product = stmt.op == Op::Mul || stmt.op == Op::Div || stmt.op == Op::Routine;
    if (!is_product || !of_vectors[stmt.results[0]]) return;
    for (const Value* operand : stmt.operands) {
      if (!of_vectors[operand]) factors.insert(operand);
    }
  });
  spread(function, factors, Way::Backwards);
  walk(*function.body, [&](const Stmt& stmt) {
    for (const Value* v : stmt.results) {
      if (of_values[v] && factors[v] && active[v] && !is_in_while(*stmt.parent)) weights.insert(v);
    }
  });
  return weights;
}

std::optional<Program> watch_cancellation(const Program& density) {
  const bool has_decompositions = std::ranges::any_of(
      density.functions, [](const auto& function) { return !decompositions_in(*function).empty(); });
  return has_decompositions ? Watcher(density).try_run(density) : std::nullopt;
}

}  // namespace stanpede::passes
