// The checker's rules for statements.
#include <fmt/core.h>

#include "support/errors.hpp"
#include "syntax/check/checker.hpp"
#include "syntax/names.hpp"
#include "syntax/walk.hpp"

namespace stanpede::syntax {
namespace {

Type item_type(const Expr& container) {
  if (container.type.is_array()) return element_of(container.type);
  if (rank_of(container.type.base) > 0 && scalar_of(container.type.base) == Base::Real) return {Base::Real};
  throw InputError(container.where, fmt::format("cannot loop over {}", to_string(container.type)),
                   "A loop runs over a range such as 1:N, an array, or a real vector or matrix.");
}

std::string family_of(const std::string& density) { return density.substr(0, density.rfind('_')); }

}  // namespace

void Checker::statement(Stmt& stmt) {
  modernize(stmt);
  switch (stmt.kind) {
    case StmtKind::Declare: return declaration(*stmt.declaration, Role::Local);
    case StmtKind::Assign: return assignment(stmt);
    case StmtKind::Call:
      call(stmt.operands[0]);
      if (stmt.operands[0].type.is(Base::Void)) return;
      throw InputError(stmt.where, fmt::format("the result of '{}' is not used", stmt.operands[0].name),
                       "Assign it to a variable, or add it to the log density with 'target +='.");
    case StmtKind::AddTarget:
    case StmtKind::AddJacobian: return increment(stmt);
    case StmtKind::Tilde: return tilde(stmt);
    case StmtKind::If: {
      const Scope scope(*this);
      const std::vector<Stmt*> links = chain_of(stmt);
      for (Stmt* link : links) {
        condition(link->operands[0]);
        statement(link->body[0]);
      }
      if (links.back()->body.size() == 2) statement(links.back()->body[1]);
      return;
    }
    case StmtKind::Block:
    case StmtKind::Profile: {
      const Scope scope(*this);
      for (Stmt& inner : stmt.body) statement(inner);
      return;
    }
    case StmtKind::While:
    case StmtKind::For:
    case StmtKind::ForEach: return loop(stmt);
    case StmtKind::Break:
    case StmtKind::Continue:
      if (loop_depth_ > 0) return;
      throw InputError(stmt.where, fmt::format("'{}' is outside any loop",
                                               stmt.kind == StmtKind::Break ? "break" : "continue"));
    case StmtKind::Return: return return_value(stmt);
    case StmtKind::Print:
    case StmtKind::Reject:
    case StmtKind::FatalError:
      for (Expr& item : stmt.operands) expression(item);
  }
}

void Checker::loop(Stmt& stmt) {
  const Scope scope(*this);
  if (stmt.kind == StmtKind::While) {
    condition(stmt.operands[0]);
  } else if (stmt.kind == StmtKind::For) {
    for (Expr& bound : stmt.operands) integer(bound, "a loop's bound");
    declare(stmt.name, stmt.where, {Base::Int}, Role::LoopVariable);
  } else {
    expression(stmt.operands[0]);
    declare(stmt.name, stmt.where, item_type(stmt.operands[0]), Role::LoopVariable);
  }
  ++loop_depth_;
  statement(stmt.body[0]);
  --loop_depth_;
}

void Checker::increment(Stmt& stmt) {
  if (stmt.kind == StmtKind::AddTarget) {
    require_target(stmt.where, "'target +='");
  } else {
    require_jacobian(stmt.where, "'jacobian +='");
  }
  Expr& value = stmt.operands[0];
  expression(value);
  if (const Base scalar = scalar_of(value.type.base); scalar != Base::Int && scalar != Base::Real) {
    throw InputError(value.where, fmt::format("cannot add {} to the log density", to_string(value.type)),
                     "Add an int, a real, or a container of them.");
  }
}

void Checker::require_target(const Location& where, const std::string& what) const {
  if (block_ == Block::Model || in_function_ending("_lp")) return;
  throw InputError(where, what + " is not allowed here",
                   "It belongs in the model block, or in a function whose name ends in _lp.");
}

bool Checker::may_adjust_jacobian() const {
  return block_ == Block::TransformedParameters || in_function_ending("_jacobian");
}

void Checker::require_jacobian(const Location& where, const std::string& what) const {
  if (may_adjust_jacobian()) return;
  throw InputError(
      where, what + " is not allowed here",
      "It belongs in the transformed parameters block, or in a function whose name ends in _jacobian.");
}

void Checker::return_value(Stmt& stmt) {
  if (!function_) throw InputError(stmt.where, "'return' is outside any function");
  Type given;
  if (!stmt.operands.empty()) {
    expression(stmt.operands[0]);
    given = stmt.operands[0].type;
  }
  if (promotion_cost(given, function_->result) != kNoPromotion) return;
  const auto spelt = [](const Type& type) { return type.is(Base::Void) ? "nothing" : to_string(type); };
  throw InputError(stmt.where, fmt::format("'{}' must return {}, not {}", function_->name,
                                           spelt(function_->result), spelt(given)));
}

void Checker::tilde(Stmt& stmt) {
  require_target(stmt.where, "a '~' statement");
  Expr& call = stmt.operands[0];
  arguments(call);
  const std::string family = call.name;
  call.name = density_for(call);
  resolve(call);
  if (!call.type.is(Base::Real))
    throw InputError(call.where, fmt::format("'{}' must return real", call.name));
  if (stmt.truncation) truncation(*stmt.truncation, call, family);
  call.name = is_density(call.name) ? unnormalized(call.name) : family + "_lupdf";
}

// The function that `~ foo(...)` calls.
std::string Checker::density_for(const Expr& call) {
  const std::string mass = call.name + "_lpmf";
  const std::string density = call.name + "_lpdf";
  if (overloads_.has(mass) &&
      (!overloads_.has(density) || overloads_.choose(mass, arguments_of(call.operands)).ok())) {
    return mass;
  }
  if (overloads_.has(density)) return density;
  if (overloads_.user_has(call.name + "_log")) {
    older_.record(call.where, "densities that end in '_log'");
    return call.name + "_log";
  }
  std::vector<std::string> families;
  for (const std::string& name : overloads_.names()) {
    if (is_density(name)) families.push_back(family_of(name));
  }
  const std::string hint = is_conditional(call.name)
                               ? fmt::format("After '~', write '{}' with no suffix.", family_of(call.name))
                               : suggest(call.name, families);
  throw InputError(
      call.where, fmt::format("unknown distribution '{}'", call.name),
      hint.empty() ? fmt::format("Define {} or {} in the functions block.", density, mass) : hint);
}

void Checker::truncation(Truncation& truncation, const Expr& call, const std::string& family) {
  for (Expr* bound : {&truncation.lower, &truncation.upper}) {
    if (!bound->present()) continue;
    expression(*bound);
    if (!bound->type.is(Base::Int) && !bound->type.is(Base::Real)) {
      throw InputError(bound->where, fmt::format("a truncation's bound must be int or real, not {}",
                                                 to_string(bound->type)));
    }
  }
  if (!truncation.upper.present()) {
    truncation.lccdf = cumulative(call, family + "_lccdf", truncation.lower);
  } else {
    // One overload serves both bounds.
    truncation.lcdf = cumulative(call, family + "_lcdf",
                                 truncation.lower.type.is(Base::Real) ? truncation.lower : truncation.upper);
  }
}

Expr Checker::cumulative(const Expr& call, const std::string& name, const Expr& bound) {
  std::vector<Argument> arguments = arguments_of(call.operands);
  arguments[0] = {&bound, &bound.type, bound.data_only};
  Fit fit = overloads_.choose(name, arguments);
  if (!fit.ok()) {
    fit =
        overloads_.choose(family_of(name) + (name.ends_with("_lcdf") ? "_cdf_log" : "_ccdf_log"), arguments);
    if (fit.ok()) older_.record(call.where, "cdfs that end in '_log'");
  }
  if (fit.ok() && fit.overload->signature.result.is(Base::Real)) {
    return {.kind = ExprKind::Call,
            .where = call.where,
            .name = name,
            .type = {Base::Real},
            .function = fit.overload->function};
  }
  Signature needed{.result = {Base::Real}};
  for (const Argument& argument : arguments) needed.slots.push_back({*argument.type});
  throw InputError(bound.where, fmt::format("'{}' cannot be truncated here", family_of(name)),
                   "That needs the function: " + to_string(name, needed));
}

}  // namespace stanpede::syntax
