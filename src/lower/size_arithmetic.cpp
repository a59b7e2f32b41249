#include "lower/size_arithmetic.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "lower/expander.hpp"
#include "syntax/walk.hpp"

namespace stanpede::lower {

using syntax::Expr;
using syntax::ExprKind;
using syntax::Function;
using syntax::Operator;
using syntax::Stmt;
using syntax::StmtKind;

namespace {

// The starts of the names of the library's functions whose int arguments are sizes, but for what rep_
// repeats.
// clang-format off
constexpr std::string_view kSizedFunctions[] = {
    "rep_", "zeros_", "ones_", "one_hot_", "linspaced_", "identity_matrix", "uniform_simplex", "to_matrix", "head",
    "tail", "segment", "block", "sub_col", "sub_row"};
// clang-format on

class Search {
 public:
  void add(const Stmt& outer, const Function* scope) {
    for_each_statement(outer, [&](const Stmt& stmt) {
      if (stmt.declaration) {
        want_sizes(stmt.declaration->type, scope);
        give({scope, stmt.declaration->name}, stmt.declaration->value, scope);
      }
      if (stmt.kind == StmtKind::Assign) {
        const Variable variable{scope, variable_of(stmt.operands[0]).name};
        for (const Expr& operand : stmt.operands) give(variable, operand, scope);
      }
      if (stmt.kind == StmtKind::ForEach) give({scope, stmt.name}, stmt.operands[0], scope);
      if (stmt.kind == StmtKind::While) want_bounds(stmt, scope);
      for (const Expr& operand : stmt.operands) {
        if (stmt.kind == StmtKind::For) wanted_.emplace_back(&operand, scope);
        if (stmt.kind == StmtKind::Return) give({scope, kResultName}, operand, scope);
      }
      for (const Expr* whole : expressions_of(stmt))
        for_each_part(*whole, [&](const Expr& e) { add_part(e, scope); });
    });
  }

  SizeArithmetic run() {
    SizeArithmetic found;
    while (!wanted_.empty()) {
      const auto [e, scope] = wanted_.back();
      wanted_.pop_back();
      if (!holds_only_ints(e->type) || !found.insert(e).second) continue;
      if (e->kind == ExprKind::Variable) {
        want({scope, e->name});
      } else if (e->function) {
        want({e->function, kResultName});
      } else {
        for (const Expr& operand : counted_operands(*e)) wanted_.emplace_back(&operand, scope);
      }
    }
    return found;
  }

 private:
  using Variable = std::pair<const Function*, std::string_view>;
  using Source = std::pair<const Expr*, const Function*>;
  static constexpr std::string_view kResultName = "return";

  static bool compares(const Expr& e) { return e.kind == ExprKind::Binary && e.op < Operator::Add; }

  // Indexes and conditions only choose among values, and a remainder is how a hash comes down to size.
  static std::span<const Expr> counted_operands(const Expr& e) {
    const std::span<const Expr> all = e.operands;
    if (e.kind == ExprKind::Index) return all.first(1);
    if (e.kind == ExprKind::Conditional || e.op == Operator::Modulo) return all.subspan(1);
    return compares(e) || e.name == "size" || e.name == "num_elements" || e.name == "dims" ? all.first(0)
                                                                                           : all;
  }

  void give(const Variable& variable, const Expr& value, const Function* scope) {
    sources_[variable].emplace_back(&value, scope);
  }

  void want(const Variable& variable) {
    std::ranges::copy(std::exchange(sources_[variable], {}), std::back_inserter(wanted_));
  }

  void want_sizes(const syntax::SizedType& type, const Function* scope) {
    for (const Expr& size : type.sizes) wanted_.emplace_back(&size, scope);
    for (const syntax::SizedType& member : type.members) want_sizes(member, scope);
  }

  // A while's bounds are the sides of its comparisons that its body leaves alone.
  void want_bounds(const Stmt& loop, const Function* scope) {
    std::set<std::string_view> assigned;
    for_each_statement(loop, [&](const Stmt& stmt) {
      if (stmt.kind == StmtKind::Assign) assigned.insert(variable_of(stmt.operands[0]).name);
    });
    for_each_part(loop.operands[0], [&](const Expr& part) {
      if (!compares(part) || part.op == Operator::And || part.op == Operator::Or) return;
      for (const Expr& side : part.operands) {
        bool moves = false;
        for_each_part(
            side, [&](const Expr& e) { moves |= e.kind == ExprKind::Variable && assigned.contains(e.name); });
        if (!moves) wanted_.emplace_back(&side, scope);
      }
    });
  }

  void add_part(const Expr& e, const Function* scope) {
    if (e.kind == ExprKind::Range) {
      for (const Expr& bound : e.operands) wanted_.emplace_back(&bound, scope);
    }
    if (e.kind != ExprKind::Call) return;
    const bool takes_sizes =
        std::ranges::any_of(kSizedFunctions, [&](auto start) { return e.name.starts_with(start); });
    for (size_t k = 0; k < e.operands.size(); ++k) {
      if (e.function) {
        give({e.function, e.function->parameters[k].name}, e.operands[k], scope);
      } else if (takes_sizes && e.operands[k].type.is(Base::Int) && (k > 0 || !e.name.starts_with("rep_"))) {
        wanted_.emplace_back(&e.operands[k], scope);
      }
    }
  }

  std::map<Variable, std::vector<Source>> sources_;
  std::vector<Source> wanted_;
};

}  // namespace

SizeArithmetic find_size_arithmetic(const syntax::Program& program) {
  Search search;
  for (const Function& function : program.functions) search.add(function.body, &function);
  for (const std::vector<Stmt>& block : program.blocks) {
    for (const Stmt& stmt : block) search.add(stmt, nullptr);
  }
  return search.run();
}

// A running total has no known range. To guard each step of one would slow the density's loops, for sums that
// only the data's own sizes could take so far.
void Expander::guard_overflow(const Expr& expr, Operator op, const Value& left, const Value& right) {
  const bool multiplies = op == Operator::Multiply || op == Operator::EltMultiply;
  if (!multiplies && op != Operator::Add && op != Operator::Subtract) return;
  if (!left.type.is(Base::Int) || !right.type.is(Base::Int) ||
      !unit_.constants.size_arithmetic.contains(&expr))
    return;
  const ir::Range a = scalar_of(emitter_, left)->range;
  const ir::Range b = scalar_of(emitter_, right)->range;
  const auto exact = [&](int64_t x, int64_t y) {
    return multiplies ? x * y : op == Operator::Add ? x + y : x - y;
  };
  const auto [low, high] =
      std::minmax({exact(a.low, b.low), exact(a.low, b.high), exact(a.high, b.low), exact(a.high, b.high)});
  if (low >= INT32_MIN && high <= INT32_MAX) return;
  const auto is_open = [](ir::Range range) { return range.high - range.low >= INT32_MAX / 2; };
  if (!multiplies && blocks_.mode.has_parameters && (is_open(a) || is_open(b))) return;
  guard_fits(scalar_of(emitter_, operate(op, promote(emitter_, left, {Base::Real}), right)));
}

// For sum, cumulative_sum and prod of an array of ints.
void Expander::guard_total(const Expr& call, std::span<const Value> args, const Value& result) {
  if (call.function || result.type.base != Base::Int || !unit_.constants.size_arithmetic.contains(&call))
    return;
  const bool sums = call.name == "sum" || call.name == "cumulative_sum";
  if (sums ? blocks_.mode.has_parameters : call.name != "prod") return;
  const Value reals = promote(emitter_, args.front(), {Base::Real, 1});
  guard_fits(scalar_of(emitter_, call_library(sums ? "sum" : "prod", {reals})));
}

void Expander::guard_fits(ir::Value* exact) {
  emitter_.guard(
      emitter_.both(emitter_.le(emitter_.real(INT32_MIN), exact),
                    emitter_.le(exact, emitter_.real(INT32_MAX))),
      "this comes to ", exact,
      ", which overflows an int, and a size or a loop's bound depends on it. The largest int is 2147483647.");
}

}  // namespace stanpede::lower
