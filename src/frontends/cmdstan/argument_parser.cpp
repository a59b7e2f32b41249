// A word belongs to the innermost open group that knows it. Groups that do not know it close.
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "frontends/cmdstan/argument.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

using Kind = Argument::Kind;

struct Word {
  std::string_view name;
  std::optional<std::string_view> value;
};

Word split(std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == std::string_view::npos) return {word};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

std::optional<std::string> number_in_range(const Argument& argument, std::string_view text) {
  const std::optional<double> number = io::parse_number(text);
  if (!number || !argument.range.contains(*number)) return std::nullopt;
  if (argument.kind == Kind::Integer && *number != std::trunc(*number)) return std::nullopt;
  return io::format_number(*number + 0.0);  // not "-0"
}

// The value as the tree keeps it, if it is valid.
std::optional<std::string> normal_form(const Argument& argument, std::string_view text) {
  switch (argument.kind) {
    case Kind::Text: return std::string(text);
    case Kind::Integer:
    case Kind::Real: return number_in_range(argument, text);
    case Kind::Flag:
      if (text == "1" || text == "true") return "true";
      if (text == "0" || text == "false") return "false";
      break;
    case Kind::Choice:
      if (argument.find(text)) return std::string(text);
      break;
    case Kind::Group: break;
  }
  return std::nullopt;
}

// A line for each way in which to reach an argument of this name.
std::string places_of(std::string_view name, const Argument& parent, const std::string& words_before) {
  std::string lines;
  for (const Argument& member : parent.members) {
    const std::string words =
        words_before + (parent.kind == Kind::Choice ? "=" : " ") + std::string(member.name);
    if (member.name == name) lines += "\n " + words + (member.kind == Kind::Group ? "" : "=...");
    lines += places_of(name, member, words);
  }
  return lines;
}

class Parser {
 public:
  explicit Parser(std::span<const std::string> words) : words_(words) {}

  Call parse() && {
    Argument& tree = call_.settings;
    std::set<std::string_view> seen;
    while (!words_.empty()) {
      Word word = split(take());
      if (word.name == "info") return {.asks_for_info = true};
      if (word.name == "help") return {.help = describe_usage(tree)};
      if (word.name == "help-all") return {.help = describe_argument(tree, true)};
      if (!word.value && tree["method"].find(word.name)) word = {"method", word.name};
      Argument* argument = tree.find(word.name);
      if (!argument) fail_misplaced(word.name);
      if (!seen.insert(argument->name).second) throw UsageError(fmt::format("{} is given twice.", word.name));
      read(*argument, word);
    }
    if (!seen.contains("method") && call_.help.empty()) {
      throw UsageError("A method must be specified.\n" + describe_usage(tree));
    }
    return std::move(call_);
  }

 private:
  std::string_view take() {
    const std::string_view word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  bool answer_help(const Argument& about) {
    if (words_.empty() || (words_.front() != "help" && words_.front() != "help-all")) return false;
    call_.help = describe_argument(about, words_.front() == "help-all");
    words_ = {};
    return true;
  }

  void read(Argument& argument, const Word& word) {
    if (!word.value && argument.kind == Kind::Group) return read_members(argument);
    if (!word.value && answer_help(argument)) return;
    const std::optional<std::string> value = word.value ? normal_form(argument, *word.value) : std::nullopt;
    if (!value) {
      throw UsageError(fmt::format("{} is not a valid value for \"{}\"\n  Valid values: {}",
                                   word.value ? io::quote_briefly(*word.value) : "Nothing", argument.name,
                                   describe_valid_values(argument)));
    }
    argument.value = *value;
    argument.given = true;
    if (argument.kind == Kind::Choice) read_members(*argument.find(*value));
  }

  void read_members(Argument& group) {
    while (!words_.empty() && !answer_help(group)) {
      Argument* member = group.find(split(words_.front()).name);
      if (!member) return;
      read(*member, split(take()));
    }
  }

  [[noreturn]] void fail_misplaced(std::string_view name) const {
    const std::string places = places_of(name, call_.settings, "");
    throw UsageError(fmt::format("{} is either mistyped or misplaced. {}", io::quote_briefly(name),
                                 places.empty() ? "The argument help-all lists every argument."
                                                : "It belongs in one of these places:" + places));
  }

  std::span<const std::string> words_;
  Call call_;
};

}  // namespace

Call parse_arguments(std::span<const std::string> words) { return Parser(words).parse(); }

}  // namespace stanpede::cmdstan
