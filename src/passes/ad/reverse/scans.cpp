// A loop that is a scan, and its adjoint, in parallel. See Note [Reverse mode].
//
// Note [Recorded branches]. A step is differentiated three times, in different kernels: for the Jacobians,
// for the states' cotangents and for the parameters'. Each may round in its own way. A running maximum meets
// exact ties, at which they would then take different sides, and lose a cotangent or count it twice. So the
// run that gives the Jacobians records each branch's outcome, and the other two follow it.
#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/trip_counts.hpp"
#include "ir/views.hpp"
#include "passes/ad/reverse/differentiator.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// An outcome is a sign, or for a comparison 0 or 1. One more than that is a digit in base 4, and so many
// digits are exact even in float32.
constexpr int kOutcomesOfNumber = 12;

}  // namespace

void Differentiator::find_scans(const Function& source, Scans scans) {
  source_ = &source;
  walk(*source.body, [&](const Stmt& stmt) {
    if (const std::optional<Scan> scan = scan_of(source, stmt, uses_))
      scans_[&stmt] = {*scan, scans == Scans::OnCpu ? Chunks::for_cpu(scan->steps)
                                                    : Chunks::of(scan->steps, side_by_side(stmt.parent))};
  });
}

// The outputs are not stacked here, so their starts stand in for them.
void Differentiator::bind_step(const Stmt& loop, Value* t, const Values& state) {
  const Scan& scan = scans_.at(&loop).form;
  bind(LoopOp(loop).index(), t);
  for (size_t k = 0; k < state.size(); ++k) bind(scan.state[k].arg, state[k]);
  for (const Scan::Output& output : scan.outputs) bind(output.carry.arg, get(output.carry.start));
}

Values Differentiator::state_before(const Stmt& loop, Value* t) {
  Builder& b = builder();
  const ParallelScan& scan = scans_.at(&loop);
  Value* previous = b.apply(Op::Max, {b.sub(t, b.integer(1)), b.integer(0)});
  Values state;
  for (const Carry& carry : scan.form.state) {
    state.push_back(b.select(b.eq(t, b.integer(0)), get(carry.start),
                             scan.solution.states.at(b, previous, state.size())));
  }
  return state;
}

void Differentiator::rewrite_branch(const Stmt& stmt) {
  Builder& b = builder();
  if (context_.outcomes.front()->type.kind != Kind::Acc)
    return stmt.op == Op::Abs ? copy(stmt) : bind(stmt.result(), b.lt(b.real(0), recorded_outcome(stmt)));
  copy(stmt);
  const auto place = std::ranges::find(context_.branches, &stmt) - context_.branches.begin();
  const double unit = std::ldexp(1, static_cast<int>(2 * (place % kOutcomesOfNumber)));
  Value* const x = get(stmt.operands[0]);
  const bool is_abs = stmt.op == Op::Abs;
  Value* const otherwise = is_abs ? b.select(b.lt(x, b.real(0)), b.real(0), b.real(unit)) : b.real(unit);
  b.add_to(context_.outcomes[place / kOutcomesOfNumber], {},
           b.select(is_abs ? b.lt(b.real(0), x) : get(stmt.result()), b.real(2 * unit), otherwise));
}

Value* Differentiator::recorded_outcome(const Stmt& stmt) {
  Builder& b = builder();
  const auto place = std::ranges::find(context_.branches, &stmt) - context_.branches.begin();
  const auto digits_from = [&](int64_t digit) {
    Value* number = context_.outcomes[place / kOutcomesOfNumber];
    return b.apply(Op::Floor, {b.mul(number, b.real(std::ldexp(1, static_cast<int>(-2 * digit))))});
  };
  const int64_t digit = place % kOutcomesOfNumber;
  return b.sub(b.sub(digits_from(digit), b.mul(b.real(4), digits_from(digit + 1))), b.real(1));
}

void Differentiator::run_scan(const Stmt& loop) {
  Builder& b = builder();
  auto& [form, chunks, solution] = scans_.at(&loop);
  Value* steps = b.integer(form.steps);
  Values start;
  for (const Carry& carry : form.state) start.push_back(get(carry.start));

  // The Jacobians come from forward mode, which needs the custom derivatives.
  const Context outer =
      std::exchange(context_, {.keeps_custom_derivatives = true, .branches = form.branches});
  Block* step = b.open_loop(steps, start);
  bind_step(loop, step->args[0], slice(step->args, 1));
  for (size_t k = 0; k < form.branches.size(); k += kOutcomesOfNumber)
    context_.outcomes.push_back(b.new_acc(b.real(0)));
  rewrite_statements(loop.body());
  for (const Carry& carry : form.state) step->yields.push_back(get(carry.yield));
  for (Value* outcomes : context_.outcomes) step->yields.push_back(b.freeze(outcomes));
  b.leave();
  context_ = outer;

  b.line = loop.line;
  solution = solve_recurrence(b, {*step, form.steps, start, form.is_affine}, chunks);
  for (size_t k = 0; k < start.size(); ++k)
    bind(form.state[k].result, solution.states.at(b, b.integer(form.steps - 1), k));
  for (const Scan::Output& output : form.outputs) {
    bind(output.carry.result, b.tabulate({steps}, [&](const Values& t) {
      return output.is_next ? scans_.at(&loop).solution.states.at(b, t[0], output.component)
                            : state_before(loop, t[0])[output.component];
    }));
  }
}

// Sweeps one step afresh, and gives the cotangents of the state before it.
Values Differentiator::sweep_step(const Stmt& loop, Value* t, const Values& cotangents) {
  const Scan& scan = scans_.at(&loop).form;
  Values seeds(loop.results.size());
  for (size_t k = 0; k < cotangents.size(); ++k) {
    seeds[scan.state[k].result->position] = cotangents[k];
    may_vanish_.insert(cotangents[k]);
  }
  // The body is swept several times, and no sweep may see what another has left.
  const std::vector<Cotangent> before = cotangents_;
  const Context outer = std::exchange(context_, {.quiet = true, .branches = scan.branches});
  for (const Trajectory& outcomes : scans_.at(&loop).solution.extras)
    context_.outcomes.push_back(outcomes.at(builder(), t, 0));
  bind_step(loop, t, state_before(loop, t));
  sweep(loop.body(), seeds);
  Values gains;
  for (const Carry& carry : scan.state) gains.push_back(or_zeros(take(carry.arg), carry.arg));
  context_ = outer;
  cotangents_ = before;
  builder().line = loop.line;
  return gains;
}

// First the cotangents of all states are found, with nothing else active. Then the steps are independent.
void Differentiator::reverse_scan(const Stmt& loop) {
  Builder& b = builder();
  const ParallelScan& scan = scans_.at(&loop);
  const Scan& form = scan.form;
  const Values seeds = take(loop.results);
  const auto with_outputs = [&](Values cotangents, Value* t, bool is_next) {
    for (const Scan::Output& output : form.outputs) {
      Value* seed = seeds[output.carry.result->position];
      if (seed == nullptr || output.is_next != is_next) continue;
      cotangents[output.component] = b.add(cotangents[output.component], b.index(seed, {t}));
    }
    return cotangents;
  };
  const auto step = [&](Value* t, Values cotangents) {
    for (size_t k = 0; k < cotangents.size(); ++k) {
      if (Value* last = seeds[form.state[k].result->position])
        cotangents[k] = b.add(cotangents[k], b.select(b.eq(t, b.integer(form.steps - 1)), last, b.real(0)));
    }
    cotangents = with_outputs(cotangents, t, true);
    return concat(with_outputs(sweep_step(loop, t, cotangents), t, false), cotangents);
  };

  Values state;
  for (const Carry& carry : form.state) state.push_back(carry.arg);
  ValueSet active = std::exchange(active_, active_values(*source_, loop.body(), state));
  const Trajectory cotangents = solve_adjoint(b, step, form.steps, scan.solution, scan.chunks);
  const auto sweep_at = [&](Value* t) {
    Values after;
    for (size_t k = 0; k < state.size(); ++k)
      after.push_back(cotangents.at(b, adjoint_position(b, t, scan.chunks), k));
    return sweep_step(loop, t, after);
  };
  const Values gains = with_outputs(sweep_at(b.integer(0)), b.integer(0), false);
  active_ = std::move(active);

  open_captured(loop);
  b.for_each({b.integer(form.steps)}, [&](const Values& t) { sweep_at(t[0]); });
  for (size_t k = 0; k < state.size(); ++k) {
    may_vanish_.insert(gains[k]);
    add(form.state[k].start, gains[k]);
  }
}

}  // namespace stanpede::passes
