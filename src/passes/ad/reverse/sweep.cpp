// The forward and backward walks over a function. See Note [Reverse mode].
#include <algorithm>

#include "analysis/nesting.hpp"
#include "ir/views.hpp"
#include "passes/ad/partials.hpp"
#include "passes/ad/reverse/differentiator.hpp"
#include "passes/ad/reverse_mode.hpp"
#include "passes/simplify/dead_code.hpp"
#include "support/errors.hpp"

namespace stanpede::passes {

using namespace ir;
using namespace analysis;

namespace {

// The outer accs to which the statement adds something active.
Values active_sinks(const Stmt& stmt, const ValueSet& active) {
  Values sinks;
  for (const Block* block : stmt.blocks) {
    walk(*block, [&](const Stmt& inner) {
      if (inner.op != Op::AddTo) return;
      Value* acc = AddToOp(inner).acc();
      if (active[acc] && active[AddToOp(inner).value()] && !defined_in(stmt, acc)) sinks.push_back(acc);
    });
  }
  return sinks;
}

}  // namespace

Program reverse_mode(const Program& program, Scans scans, Whiles whiles, double longest_tapes) {
  Differentiator::Choices choices;
  if (whiles == Whiles::Retraced) {
    for (const Stmt* loop : loops_to_retrace(program.entry())) choices.retraced.insert(loop);
    choices.checkpointed = choices.retraced;
  }
  while (true) {
    Differentiator attempt(choices);
    Program gradient = attempt.differentiate(program, scans);
    ensure_no_derivative_is_missing(gradient);
    if (Differentiator::Stmts loops = attempt.loops_with_long_tapes(gradient, longest_tapes);
        !loops.empty()) {
      choices.checkpointed.merge(loops);
      continue;
    }
    choices.recomputed = attempt.needless_saves(gradient);
    return choices.recomputed.empty() ? std::move(gradient)
                                      : Differentiator(choices).differentiate(program, scans);
  }
}

Program Differentiator::differentiate(const Program& program, Scans scans) {
  Program result;
  Function& gradient = result.add(program.entry().name);
  for (size_t k = 1; k < program.functions.size(); ++k) {
    const std::string& name = program.functions[k]->name;
    companions_[program.functions[k].get()] = {&result.add(name), &result.add(name + "_quiet"),
                                               &result.add(name + "_saving"),
                                               &result.add(name + "_pull_back")};
  }
  for (const auto& [source, companions] : companions_) {
    for (Function* copy : {companions.plain, companions.quiet}) {
      begin(*source, *copy, copy == companions.quiet ? Run::Repeated : Run::First);
      builder().finish(rewrite_block(*source->body));
    }
    begin(*source, *companions.saving, Run::Repeated);
    build_saving(*source);
    begin(*source, *companions.pull_back, Run::Repeated);
    build_pull_back(*source);
  }
  begin(program.entry(), gradient, Run::First);
  if (scans != Scans::InSequence) find_scans(program.entry(), scans);
  build_gradient(program.entry());
  remove_dead_code(result);
  return result;
}

void Differentiator::begin(const Function& source, Function& target, Run run) {
  begin_function(source, target);
  context_ = {.quiet = run == Run::Repeated};
  active_ = active_values(source);
  uses_ = Uses(source);
  cotangents_.assign(source.value_count(), {});
  recursion_ = {};
  replaced_.clear();
  holds_replaced_.clear();
  find_final_reads(source);
}

void Differentiator::build_gradient(const Function& source) {
  const Block& body = *source.body;
  ensure(body.yields.size() == 1 && body.yields[0]->type.is_real_scalar(),
         "a gradient is of one real result");
  Value* one = builder().real(1);
  if (const Value* total = body.yields[0]; total->is(Op::Freeze)) {
    const auto only_shown = [](const Use& use) { return use.stmt == nullptr && use.block->owner == nullptr; };
    if (std::ranges::all_of(uses_[total], only_shown)) {
      cotangents_[FreezeOp(*total->def).acc()->id] = {.value = one, .complete = true};
    }
  }
  Values results = sweep(body, {one});
  for (const Value* parameter : body.args) results.push_back(or_zeros(take(parameter), parameter));
  builder().finish(results);
}

// The statement's own work, less what has been done before.
void Differentiator::rewrite(const Stmt& stmt) {
  if (replaced_.contains(&stmt)) return recursion_.held != nullptr ? run_and_hold(stmt) : pop_results(stmt);
  if (std::ranges::count(context_.branches, &stmt) > 0) return rewrite_branch(stmt);
  switch (stmt.op) {
    case Op::Map:
      if (!holds_replaced_.contains(&stmt)) break;
      return build_as_loop(stmt, [&](const Values& args) { return rewrite_block(stmt.body(), args); });
    case Op::Index: {
      const auto array = final_arrays_.find(&stmt);
      if (array == final_arrays_.end() || !reversing_.contains(array->second->def)) break;
      return bind(stmt.result(), builder().index(get(array->second), get(IndexOp(stmt).indexes())));
    }
    case Op::Loop:
      if (scans_.contains(&stmt)) return run_scan(stmt);
      break;
    case Op::CustomDerivative:
      if (context_.keeps_custom_derivatives) break;
      return bind(stmt.result(), get(CustomDerivativeOp(stmt).value()));
    case Op::Check:
    case Op::Print:
      if (context_.quiet && stmt.site->kind != Site::Kind::Guard) return;
      break;
    case Op::AddTo:
      if (context_.recomputing != nullptr && !defined_in(*context_.recomputing, AddToOp(stmt).acc())) return;
      break;
    case Op::Call: {
      const Companions& companions = companions_.at(stmt.callee);
      callees[stmt.callee] = context_.quiet ? companions.quiet : companions.plain;
      break;
    }
    default: break;
  }
  auto stacked = stmt.results.empty() ? stacked_.end() : stacked_.find(stmt.result());
  if (stacked == stacked_.end()) return copy(stmt);
  const auto [array, i] = stacked->second;
  bind(stmt.result(), builder().index(get(array), {i}));
}

Values Differentiator::sweep(const Block& block, const Values& seeds) {
  Stmts done;
  for (const Stmt* stmt : block.stmts) {
    if (stmt->line != 0) builder().line = stmt->line;
    if (is_terminal(*stmt)) {
      stmt->op == Op::Map ? reverse_map(*stmt, Adjoint::WithStatement)
                          : reverse_if(*stmt, Adjoint::WithStatement);
      done.insert(stmt);
    } else if (is_recorded(*stmt) && !scans_.contains(stmt)) {
      context_.recording = stmt;
      context_.tape_home = builder().current();
      record(*stmt);
      context_.recording = nullptr;
    } else {
      rewrite(*stmt);
    }
  }
  Values yields = get(block.yields);
  reverse(block, seeds, done);
  return yields;
}

void Differentiator::reverse(const Block& block, const Values& seeds, const Stmts& done) {
  for (size_t k = 0; k < seeds.size(); ++k) add(block.yields[k], seeds[k]);
  const Stmt* const outer = context_.recording;
  for (size_t k = block.stmts.size(); k-- > 0;) {
    const Stmt& stmt = *block.stmts[k];
    if (done.contains(&stmt) || !is_active(stmt)) continue;
    if (stmt.line != 0) builder().line = stmt.line;
    if (stmt.blocks.empty()) {
      reverse_simple(stmt);
    } else if (scans_.contains(&stmt) && outer == nullptr) {
      reverse_scan(stmt);
    } else if (!is_recorded(stmt)) {
      reverse_map(stmt, Adjoint::OnTheWayBack);
    } else {
      context_.recording = outer != nullptr ? outer : &stmt;
      stmt.op == Op::If ? reverse_if(stmt, Adjoint::OnTheWayBack) : reverse_loop(stmt);
      context_.recording = outer;
    }
  }
}

bool Differentiator::is_active(const Stmt& stmt) const {
  if (const auto addition = as<AddToOp>(stmt)) return active_[addition->acc()] && active_[addition->value()];
  return std::ranges::any_of(stmt.results, [&](const Value* result) { return active_[result]; }) ||
         !active_sinks(stmt, active_).empty();
}

bool Differentiator::is_terminal(const Stmt& stmt) const {
  if (stmt.op != Op::Map && stmt.op != Op::If) return false;
  if (std::ranges::any_of(stmt.results, [&](const Value* result) { return active_[result]; })) return false;
  const Values sinks = active_sinks(stmt, active_);
  return !sinks.empty() &&
         std::ranges::all_of(sinks, [&](const Value* acc) { return cotangents_[acc->id].complete; });
}

}  // namespace stanpede::passes
