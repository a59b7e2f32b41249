// The tree of arguments as text: echoed, as JSON, and as help.
#include <fmt/core.h>

#include <cmath>

#include "frontends/cmdstan/argument.hpp"
#include "frontends/cmdstan/text.hpp"
#include "io/json_writer.hpp"
#include "io/text.hpp"

namespace stanpede::cmdstan {
namespace {

using Kind = Argument::Kind;

// A choice's chosen group, unless that is empty, or a group's members.
std::span<const Argument> in_force(const Argument& parent) {
  if (parent.kind != Kind::Choice) return parent.members;
  const Argument* chosen = parent.find(parent.value);
  return {chosen, chosen->members.empty() ? 0U : 1U};
}

std::string member_names(const Argument& parent) {
  std::string names;
  for (const Argument& member : parent.members)
    names += (names.empty() ? "" : ", ") + std::string(member.name);
  return names;
}

std::string describe_range(const settings::Range& range) {
  const std::string least = io::format_number(range.least);
  if (range.excludes_least) return "above " + least;
  if (range.most == INT32_MAX) return "from " + least + " on";
  return fmt::format("from {} to {}", least, io::format_number(range.most));
}

std::string help_entry(const Argument& argument, const std::string& indent, bool with_members) {
  std::string text;
  if (argument.kind != Kind::Group) {
    text = fmt::format("{0}{1}=...\n{0}  {2}\n{0}  Valid values: {3}\n{0}  Defaults to {4}\n\n", indent,
                       argument.name, argument.meaning, describe_valid_values(argument),
                       argument.preset.empty() ? "none" : argument.preset);
  } else if (!argument.name.empty()) {
    text = fmt::format("{0}{1}\n{0}  {2}\n", indent, argument.name, argument.meaning);
    if (!argument.members.empty()) text += indent + "  Valid subarguments: " + member_names(argument) + "\n";
    text += "\n";
  }
  if (!with_members) return text;
  for (const Argument& member : argument.members) text += help_entry(member, indent + "  ", true);
  return text;
}

std::string short_list(std::span<const Argument> arguments) {
  std::string lines;
  for (const Argument& argument : arguments)
    lines += fmt::format("  {:<21}{}\n", argument.name, argument.meaning);
  return lines;
}

}  // namespace

std::string echo_settings(const Argument& settings, std::string_view line_start) {
  std::string text;
  for (const Argument& member : in_force(settings)) {
    text += fmt::format("{}{}", line_start, member.name);
    if (member.kind != Kind::Group) {
      text += " = " + on_one_line(member.value) + (member.value == member.preset ? " (Default)" : "");
    }
    text += "\n" + echo_settings(member, std::string(line_start) + "  ");
  }
  return text;
}

void write_settings(io::JsonWriter& json, const Argument& settings) {
  if (settings.kind == Kind::Choice) json.member("value", settings.value);
  for (const Argument& member : in_force(settings)) {
    json.key(member.name);
    switch (member.kind) {
      case Kind::Group:
      case Kind::Choice: json.object([&] { write_settings(json, member); }); break;
      case Kind::Flag: json.value(member.flag()); break;
      case Kind::Integer:
      case Kind::Real: json.value(member.real()); break;
      case Kind::Text: json.value(member.value); break;
    }
  }
}

std::string describe_valid_values(const Argument& argument) {
  switch (argument.kind) {
    case Kind::Group: return "none; follow it with a space and any of " + member_names(argument);
    case Kind::Choice: return member_names(argument);
    case Kind::Flag: return "0, 1, false, true";
    case Kind::Integer: return "whole numbers " + describe_range(argument.range);
    case Kind::Real: return "numbers " + describe_range(argument.range);
    case Kind::Text: break;
  }
  return "any text";
}

std::string describe_argument(const Argument& argument, bool with_members) {
  return help_entry(argument, "", with_members);
}

std::string describe_usage(const Argument& tree) {
  return fmt::format(
      "Usage: MODEL METHOD [SETTING=VALUE ...] [GROUP SETTING=VALUE ...] ...\n"
      "As in: ./model sample num_samples=500 data file=data.json output file=draws.csv\n\n"
      "Methods:\n{}\nFor every method:\n{}\n"
      "Put help after any of these for its settings. help-all shows the whole tree, and info the build.\n",
      short_list(tree["method"].members), short_list(std::span(tree.members).subspan(1)));
}

}  // namespace stanpede::cmdstan
