#include "fitting/output/kept_variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::fitting {
namespace {

constexpr size_t kMostNamesShown = 30;

[[noreturn]] void fail_name(const model::Model& model, std::string_view verb, const std::string& name) {
  std::string hint = "Its parameters, transformed parameters and generated quantities are:";
  const std::vector<model::Variable>& variables = model.variables();
  for (size_t i = 0; i < std::min(variables.size(), kMostNamesShown); ++i)
    hint += (i > 0 ? ", " : " ") + variables[i].name;
  hint += variables.size() > kMostNamesShown ? ", ..." : ".";
  if (name.ends_with("__")) hint = "The algorithm's own columns are always written.";
  if (name.find_first_of("[.") != std::string::npos) hint = "Name a whole variable, without an index.";
  throw UsageError(
      fmt::format("the program has no variable {} to {}\n{}", io::quote_briefly(name), verb, hint));
}

std::set<std::string> names_in(const std::vector<std::string>& lists, const model::Model& model,
                               std::string_view verb) {
  std::set<std::string> names;
  for (const std::string_view list : lists) {
    for (const std::string_view piece : io::split(list, ',')) {
      const std::string name(io::trim_spaces(piece));
      const bool known = std::any_of(model.variables().begin(), model.variables().end(),
                                     [&](const model::Variable& variable) { return variable.name == name; });
      if (!known && !(name == "lp__" && verb == "keep")) fail_name(model, verb, name);
      names.insert(name);
    }
  }
  return names;
}

}  // namespace

model::Keep kept_variables(const model::Model& model, const std::vector<std::string>& keep,
                           const std::vector<std::string>& drop) {
  if (keep.empty() && drop.empty()) return {};
  return [kept = names_in(keep, model, "keep"),
          dropped = names_in(drop, model, "drop")](const model::Variable& variable) {
    return (kept.empty() || kept.contains(variable.name)) && !dropped.contains(variable.name);
  };
}

}  // namespace stanpede::fitting
