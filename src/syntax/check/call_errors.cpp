// Says why a call suits none of a function's overloads.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/errors.hpp"
#include "syntax/check/overloads.hpp"
#include "syntax/names.hpp"

namespace stanpede::syntax {
namespace {

using Fault = Fit::Fault;

std::string show(const Expr& call, const Overload& overload) {
  return to_string(overload.function ? overload.function->name : call.name, overload.signature);
}

std::string given_types(const Expr& call) {
  std::vector<std::string> types;
  for (const Expr& operand : call.operands) types.push_back(to_string(operand.type));
  return listed(types, ", ");
}

[[noreturn]] void refuse_count(const Expr& call, const std::vector<Fit>& fits) {
  std::set<size_t> seen;
  std::vector<std::string> examples;
  for (const Fit& fit : fits) {
    if (seen.insert(fit.overload->signature.slots.size()).second)
      examples.push_back(show(call, *fit.overload));
  }
  std::vector<std::string> counts;
  counts.reserve(seen.size());
  for (const size_t count : seen) counts.push_back(std::to_string(count));
  throw InputError(call.where,
                   fmt::format("'{}' takes {}{} argument{}, but is given {}", call.name,
                               fits.front().overload->signature.variadic ? "at least " : "",
                               listed(counts, " or "), counts.back() == "1" ? "" : "s", call.operands.size()),
                   "For example: " + listed(examples, " or "));
}

[[noreturn]] void refuse_forwarded_count(const Expr& call, const Fit& fit) {
  const size_t wanted = fit.receiver->signature.slots.size() - fit.slot->callback->slots.size();
  throw InputError(fit.argument.source->where,
                   fmt::format("'{}' must be given {} more argument{} to pass on to '{}'", call.name, wanted,
                               wanted == 1 ? "" : "s", fit.argument.source->name),
                   "It is declared as: " + show(call, *fit.receiver));
}

[[noreturn]] void refuse_type(const Expr& call, const Fit& chosen, const std::vector<Fit>& fits) {
  std::vector<std::string> valid;
  for (const Fit& fit : fits) {
    if (fit.fault != Fault::Type || fit.progress != chosen.progress) continue;
    const std::string type = to_string(fit.slot->type);
    if (std::find(valid.begin(), valid.end(), type) == valid.end()) valid.push_back(type);
  }
  const bool forwarded = chosen.receiver != chosen.overload;
  const std::string& receiver = forwarded ? chosen.receiver->function->name : call.name;
  const auto position = chosen.slot - chosen.receiver->signature.slots.data() + 1;
  throw InputError(
      chosen.argument.source->where,
      fmt::format("argument {} of '{}' cannot be {}", position, receiver, to_string(*chosen.argument.type)),
      fmt::format("The call is {}({}). Here it takes {}.", call.name, given_types(call),
                  listed(valid, " or ")));
}

[[noreturn]] void refuse_callback(const Expr& call, const Fit& fit) {
  const std::string& name = fit.argument.source->name;
  const std::string hint =
      fit.rival ? fmt::format("It is declared as: {}\nIt needs the form: {}", show(call, *fit.rival),
                              to_string(fit.rival->function->name, *fit.slot->callback))
                : fmt::format("It takes no function whose name ends in '{}'.", name.substr(name.rfind('_')));
  throw InputError(fit.argument.source->where, fmt::format("'{}' cannot be passed to '{}'", name, call.name),
                   hint);
}

}  // namespace

void refuse_call(const Expr& call, const Fit& chosen, const std::vector<Fit>& fits) {
  switch (chosen.fault) {
    case Fault::Count:
      if (chosen.slot) refuse_forwarded_count(call, chosen);
      refuse_count(call, fits);
    case Fault::Type: refuse_type(call, chosen, fits);
    case Fault::Data:
      throw InputError(
          chosen.argument.source->where, fmt::format("this argument of '{}' must be data", call.name),
          "It may use only constants, data, transformed data, and function parameters marked 'data'.");
    case Fault::Callback: refuse_callback(call, chosen);
    case Fault::Ambiguous:
      throw InputError(call.where, fmt::format("the call {}({}) is ambiguous", call.name, given_types(call)),
                       fmt::format("It suits both {} and {}. Convert an argument, as in 1.0 for 1.",
                                   show(call, *chosen.receiver), show(call, *chosen.rival)));
    case Fault::None: break;
  }
  throw InternalError("a valid call was refused");
}

}  // namespace stanpede::syntax
