// The `~` statement, with its T[lower, upper].
#include <algorithm>
#include <cmath>

#include "lower/containers.hpp"
#include "lower/expander.hpp"

namespace stanpede::lower {

void Expander::sample(const syntax::Stmt& stmt) {
  const syntax::Expr& density = stmt.operands.front();
  const std::vector<Value> args = evaluate_all(density.operands);
  add_to_target(call(density, args));
  const syntax::Truncation* truncation = stmt.truncation.get();
  if (!truncation || (!truncation->lower.present() && !truncation->upper.present())) return;

  const auto bound = [&](const syntax::Expr& expr) {
    return expr.present() ? std::optional(evaluate(expr)) : std::nullopt;
  };
  Bounds bounds{bound(truncation->lower), bound(truncation->upper)};
  ir::Value* is_outside = lies_outside(args.front(), bounds);
  // A discrete distribution's lower bound is itself a possible outcome.
  if (bounds.lower && density.name.ends_with("pmf")) {
    bounds.lower = operate(syntax::Operator::Subtract, *bounds.lower, scalar_value(emitter_.integer(1)));
  }
  const auto impossible = [&] { return scalar_value(emitter_.real(-INFINITY)); };
  const auto normalizer = [&] { return scalar_value(emitter_.neg(log_mass(*truncation, args, bounds))); };
  add_to_target(frame().choose(is_outside, impossible, normalizer));
}

ir::Value* Expander::lies_outside(const Value& outcome, const Bounds& bounds) {
  const auto is_outside = [&](const ir::Values& indexes) {
    const Value y = element(emitter_, outcome, indexes);
    const auto passes = [&](syntax::Operator op, const std::optional<Value>& bound) {
      return bound ? truth_of(emitter_, operate(op, y, *bound)) : emitter_.boolean(false);
    };
    ir::Value* is_below = passes(syntax::Operator::Less, bounds.lower);
    return emitter_.either(is_below, passes(syntax::Operator::Greater, bounds.upper));
  };
  if (outcome.dims().empty()) return is_outside({});
  ir::Value* count = emitter_.sum(ir::Scalar::I32, outcome.dims(), [&](const ir::Values& indexes) {
    return int_of(emitter_, truth_value(emitter_, is_outside(indexes)));
  });
  return emitter_.lt(emitter_.integer(0), count);
}

// The log probability of lying within the bounds, summed over the outcomes.
ir::Value* Expander::log_mass(const syntax::Truncation& truncation, const std::vector<Value>& args,
                              const Bounds& bounds) {
  const syntax::Expr& tail = bounds.upper ? truncation.lcdf : truncation.lccdf;
  const auto mass = [&](std::vector<Value> operands) {
    const auto tail_at = [&](const Value& bound) {
      operands.front() = bound;
      return call(tail.name, tail.function, operands);
    };
    Value outer = tail_at(bounds.upper ? *bounds.upper : *bounds.lower);
    if (!bounds.lower || !bounds.upper) return outer;
    return call_library("log_diff_exp", {std::move(outer), tail_at(*bounds.lower)});
  };

  const auto is_container = [](const Value& value) { return rank_of(value.type) > 0; };
  const auto container = std::find_if(args.begin() + 1, args.end(), is_container);
  if (container == args.end()) {
    return emitter_.mul(real_of(emitter_, mass(args)),
                        emitter_.as_real(count_of(emitter_, args.front().dims())));
  }
  if (!bounds.lower || !bounds.upper || tail.function) return real_of(emitter_, mass(args));
  const Body term = [&](ir::Value* i) {
    std::vector<Value> operands = args;
    for (Value& operand : std::span(operands).subspan(1)) {
      if (is_container(operand)) operand = element(emitter_, operand, {i});
    }
    return mass(std::move(operands));
  };
  return real_of(emitter_, sum(container->dims().front(), term));
}

}  // namespace stanpede::lower
