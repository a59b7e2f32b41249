// The checker's rules for calls.
#include <fmt/core.h>

#include <algorithm>

#include "support/errors.hpp"
#include "syntax/check/checker.hpp"
#include "syntax/names.hpp"

namespace stanpede::syntax {

void Checker::call(Expr& e) {
  if (find_variable(e.name) && !is_builtin(normalized(e.name))) {
    throw InputError(e.where, fmt::format("'{}' is a variable, not a function", e.name),
                     fmt::format("Index it as {}[...], or multiply with '*'.", e.name));
  }
  const std::string name = todays_name(e.name);
  if (!overloads_.has(name)) refuse_unknown_function(e);
  arguments(e);
  if (name != e.name) modernize_call(e, name);
  resolve(e);
  require_allowed_here(e);
}

// Only here may a name stand for a function.
void Checker::arguments(Expr& call) {
  for (Expr& argument : call.operands) {
    if (argument.kind != ExprKind::Variable || find_variable(argument.name) ||
        !overloads_.user_has(argument.name)) {
      expression(argument);
      continue;
    }
    if (!in_function_ending("_lp")) require_unnormalized_allowed(argument);
    argument.type = {Base::Function};
    argument.data_only = true;
  }
}

void Checker::resolve(Expr& call) {
  const std::vector<Argument> arguments = arguments_of(call.operands);
  const Fit fit = overloads_.choose(call.name, arguments);
  if (!fit.ok()) refuse_call(call, fit, overloads_.fits(call.name, arguments));
  call.function = fit.overload->function;
  call.type = fit.overload->signature.result;
  call.data_only = holds_only_ints(call.type) || std::ranges::all_of(call.operands, &Expr::data_only);
  auto callback = fit.callbacks.begin();
  for (Expr& argument : call.operands) {
    if (argument.type.is(Base::Function)) argument.function = *callback++;
  }
}

void Checker::require_allowed_here(const Expr& call) {
  const std::string quoted = fmt::format("'{}'", call.name);
  require_unnormalized_allowed(call);
  if (call.name.ends_with("_lp") && block_ != Block::TransformedParameters)
    require_target(call.where, quoted);
  if (call.name.ends_with("_jacobian") && !may_adjust_jacobian() && !is_older_jacobian_function(call)) {
    require_jacobian(call.where, quoted);
  }
  if (!call.name.ends_with("_rng")) return;
  if (in_global_size_) {
    throw InputError(call.where, "the size of a block's variable cannot be random",
                     "Draw it into an int in the transformed data block first.");
  }
  if (block_ == Block::TransformedData || block_ == Block::GeneratedQuantities || in_function_ending("_rng"))
    return;
  throw InputError(
      call.where, quoted + " is not allowed here",
      "Random numbers are drawn in transformed data, in generated quantities, or in a function whose "
      "name ends in _rng.");
}

void Checker::require_unnormalized_allowed(const Expr& e) const {
  if (!is_unnormalized(e.name) || block_ == Block::Model || (function_ && is_density(function_->name)))
    return;
  throw InputError(
      e.where, fmt::format("'{}' is not allowed here", e.name),
      fmt::format("Outside the model block and your own densities, use '{}'.", normalized(e.name)));
}

void Checker::refuse_unknown_function(const Expr& call) const {
  const bool suffixed = is_conditional(call.name) || call.name.ends_with("_rng");
  const std::string family = suffixed ? call.name.substr(0, call.name.rfind('_')) : call.name;
  std::vector<std::string> relatives;
  for (const char* suffix : {"_lpdf", "_lpmf", "_cdf", "_lcdf", "_lccdf", "_rng"}) {
    if (overloads_.has(family + suffix)) relatives.push_back(family + suffix);
  }
  const std::string hint =
      relatives.empty() ? suggest(normalized(call.name), overloads_.names())
                        : fmt::format("The distribution '{}' has {}.", family, listed(relatives, " and "));
  throw InputError(call.where, fmt::format("unknown function '{}'", call.name), hint);
}

}  // namespace stanpede::syntax
