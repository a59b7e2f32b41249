#include <algorithm>
#include <climits>
#include <cmath>

#include "lower/containers.hpp"
#include "lower/expander.hpp"
#include "lower/printing.hpp"
#include "syntax/walk.hpp"

namespace stanpede::lower {

using syntax::Expr;
using syntax::ExprKind;
using syntax::Operator;
using syntax::Stmt;
using syntax::StmtKind;

namespace {

bool has_exiting_side(const Stmt& stmt) {
  return stmt.kind == StmtKind::If && std::ranges::any_of(stmt.body, always_exits);
}

// For `if (condition) reject(...);` whose message takes no work to build, the reject or fatal_error.
const Stmt* plain_failure(const Stmt& conditional) {
  const Stmt* body = &conditional.body.front();
  while (body->kind == StmtKind::Block && body->body.size() == 1) body = &body->body.front();
  const auto is_at_hand = [](const Expr& expr) {
    return expr.kind == ExprKind::String || (expr.kind == ExprKind::Variable && expr.type.is_scalar());
  };
  const bool fails = body->kind == StmtKind::Reject || body->kind == StmtKind::FatalError;
  return fails && conditional.body.size() == 1 && std::ranges::all_of(body->operands, is_at_hand) ? body
                                                                                                  : nullptr;
}

// As in Stan, an empty variable takes on the size of what it is assigned.
bool is_empty(const Value& value) {
  return value.type.base != Base::Tuple &&
         std::ranges::any_of(value.dims(), [](ir::Value* dim) { return dim->is(0); });
}

}  // namespace

void Expander::run(Stmts stmts) {
  for (size_t k = 0; k < stmts.size(); ++k) {
    const Stmts rest = stmts.subspan(k + 1);
    if (run_many_exits(stmts.subspan(k))) return;
    if (has_exiting_side(stmts[k])) return branch(stmts[k], rest);
    run(stmts[k]);
    if (!frame().scalar(kSkipping)->is(0)) return resume(rest);
  }
}

// Runs statements that come after one that may have exited.
void Expander::resume(Stmts rest) {
  if (rest.empty()) return;
  const auto go_on = [&] {
    const Frame::Scope scope(frame());
    frame().set_flags(kReturned, emitter_.boolean(false));
    run(rest);
  };
  frame().fork(frame().scalar(kSkipping), [] {}, go_on);
}

// An If, and what follows it. If one side exits, `rest` moves into the other, and needs no test of the flags.
void Expander::branch(const Stmt& stmt, Stmts rest) {
  if (run_long_chain(stmt)) return resume(rest);
  const Emitter::Blame here = blame(stmt.where);
  const auto side = [&](size_t k) {
    if (k < stmt.body.size() && has_exiting_side(stmt.body[k])) return branch(stmt.body[k], rest);
    if (k < stmt.body.size()) {
      const Frame::Scope scope(frame());
      run(stmt.body[k]);
    }
    resume(rest);
  };
  frame().fork(condition(stmt.operands.front()), [&] { side(0); }, [&] { side(1); });
}

void Expander::run(const Stmt& stmt) {
  const Emitter::Blame here = blame(stmt.where);
  switch (stmt.kind) {
    case StmtKind::Declare: return declare(*stmt.declaration);
    case StmtKind::Assign: return assign(stmt.operands[0], stmt.op, evaluate(stmt.operands[1]));
    case StmtKind::Call: evaluate(stmt.operands.front()); return;
    case StmtKind::AddJacobian:
      if (!unit_.jacobian) return;
      [[fallthrough]];
    case StmtKind::AddTarget: return add_to_target(evaluate(stmt.operands.front()));
    case StmtKind::Tilde: return sample(stmt);
    case StmtKind::If:
      if (const Stmt* failure = plain_failure(stmt))
        return fail_if(condition(stmt.operands.front()), *failure);
      return branch(stmt, {});
    case StmtKind::While: return run_while(stmt);
    case StmtKind::For: return run_for(stmt);
    case StmtKind::ForEach: return run_for_each(stmt);
    case StmtKind::Block:
    case StmtKind::Profile: {
      const Frame::Scope scope(frame());
      return run(stmt.body);
    }
    case StmtKind::Break: return frame().set_flags(kLeaving, emitter_.boolean(true));
    case StmtKind::Continue: return frame().set_flags(kSkipping, emitter_.boolean(true));
    case StmtKind::Return: return finish(stmt);
    case StmtKind::Print: return print_line(emitter_, evaluate_all(stmt.operands));
    case StmtKind::Reject:
    case StmtKind::FatalError: return fail_if(emitter_.boolean(true), stmt);
  }
}

void Expander::fail_if(ir::Value* condition, const Stmt& failure) {
  const Emitter::Blame here = blame(failure.where);
  const auto kind = failure.kind == StmtKind::Reject ? ir::Site::Kind::Reject : ir::Site::Kind::Fatal;
  fail_unless(emitter_, kind, emitter_.negate(condition), evaluate_all(failure.operands));
}

void Expander::declare(const syntax::Declaration& declaration) {
  if (declaration.type.type.base == Base::Any) {
    if (!declaration.value.present())
      emitter_.fault(declaration.name + " needs a value to take its type from");
    frame().declare(declaration.name, materialize(emitter_, evaluate(declaration.value)), Resizing::Allowed);
    return;
  }
  Value value = blank(declaration.type, {}, declaration.name);
  // The library stands for C++ code, in which a local variable has the type of what it holds.
  value.is_parameter = !active_->is_library && active_->mode.has_parameters && !holds_only_ints(value.type);
  const size_t slot = frame().declare(declaration.name, value);
  if (declaration.value.present()) write(slot, Place(value), evaluate(declaration.value));
}

// What Stan leaves in a variable that has not been assigned. `dims` are those of the arrays around a tuple's
// member.
Value Expander::blank(const syntax::SizedType& type, ir::Values dims, std::string_view name) {
  for (const Expr& expr : type.sizes) dims.push_back(size(expr, name));
  emitter_.refuse_if_huge(name, dims);
  Value value{type.type};
  for (const syntax::SizedType& member : type.members) {
    std::ranges::copy(blank(member, dims, name).leaves, std::back_inserter(value.leaves));
  }
  if (type.members.empty()) {
    ir::Value* unset = type.type.base == Base::Int ? emitter_.integer(INT_MIN) : emitter_.real(NAN);
    value.leaves.assign(leaf_types(type.type).size(), Leaf(emitter_.fill(unset, dims), dims));
  }
  return value;
}

void Expander::assign(const Expr& place, Operator op, Value value) {
  if (place.kind == ExprKind::Tuple) {
    const Value whole = materialize(emitter_, std::move(value));
    for (size_t k = 0; k < place.operands.size(); ++k) assign(place.operands[k], op, member(whole, k));
    return;
  }
  const std::string& name = variable_of(place).name;
  const std::optional<size_t> slot = frame().find(name);
  if (!slot) emitter_.fault("there is no variable " + name + " to assign to");
  const Place part = locate(place, Value(*frame()[*slot].value));
  if (op == Operator::None) return write(*slot, part, std::move(value));
  guard_overflow(place, op, part.part(), value);
  write(*slot, part, operate(op, part.part(), std::move(value)));
}

void Expander::write(size_t slot, const Place& place, Value value) {
  const Slot& variable = frame()[slot];
  if (place.is_indexed()) {
    value = conform(emitter_, std::move(value), place.part(),
                    "the indexed part of " + std::string(variable.name));
  } else if (variable.keeps_shape && !is_empty(place.part())) {
    value = conform(emitter_, std::move(value), place.part(), variable.name);
  } else {
    value = promote(emitter_, std::move(value), place.part().type);
  }
  Value after = place.write(emitter_, value);
  if (active_->is_library) after.is_parameter |= value.is_parameter;
  frame().set(slot, std::move(after));
}

Place Expander::locate(const Expr& place, const Value& variable) {
  if (place.kind == ExprKind::Variable) return Place(variable);
  Place part = locate(place.operands.front(), variable);
  if (place.kind == ExprKind::Member) {
    part.narrow_to_member(place.int_value - 1);
  } else {
    const Emitter::Blame here = blame(place.where);
    part.narrow(subscript(part.part(), place));
  }
  return part;
}

void Expander::add_to_target(const Value& terms) {
  ir::Value* sum = emitter_.as_real(sum_of(emitter_, terms));
  if (unit_.checks_terms) {
    emitter_.require(ir::Site::Kind::Reject,
                     emitter_.lt(emitter_.apply(ir::Op::Abs, {sum}), emitter_.real(INFINITY)),
                     Message().append("this statement adds ", sum, " to the log density"));
  }
  frame().set_scalar(kTarget, emitter_.add(target(), sum));
}

void Expander::finish(const Stmt& stmt) {
  if (!stmt.operands.empty()) {
    Value result = promote(emitter_, evaluate(stmt.operands.front()), active_->function->result);
    frame().set(kResult, active_->on_return ? active_->on_return(std::move(result)) : std::move(result));
  }
  frame().set_flags(kReturned, emitter_.boolean(true));
}

}  // namespace stanpede::lower
