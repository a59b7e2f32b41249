#include "frontends/cli/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"

namespace stanpede::cli {
namespace {

[[noreturn]] void refuse(const std::string& name, const std::string& wanted, const std::string& text) {
  throw UsageError(fmt::format("{} takes {}, not {}", name, wanted, io::quote_briefly(text)));
}

// "1e4" is one, and "010" is ten.
int64_t read_whole_number(const std::string& name, const std::string& text, settings::Range range) {
  const double value = io::parse_number(text).value_or(NAN);
  if (value != std::trunc(value) || !range.contains(value)) {
    refuse(name, fmt::format("a whole number from {:.0f} to {:.0f}", range.least, range.most), text);
  }
  return static_cast<int64_t>(value);
}

}  // namespace

Option switch_option(std::string name, bool& on, std::string help) {
  return {std::move(name), "", std::move(help), [&on](const std::string&) { on = true; }};
}

Option count_option(std::string name, int& count, settings::Range range, std::string help) {
  auto read = [&count, name, range](const std::string& text) {
    count = static_cast<int>(read_whole_number(name, text, range));
  };
  return {std::move(name), "N", std::move(help), std::move(read), std::to_string(count)};
}

Option number_option(std::string name, double& number, settings::Range range, std::string help) {
  auto read = [&number, name, range](const std::string& text) {
    number = io::parse_number(text).value_or(NAN);
    if (range.contains(number)) return;
    refuse(name,
           std::isinf(range.most)
               ? fmt::format("a number {} {}", range.excludes_least ? "above" : "from", range.least)
               : fmt::format("a number between {} and {}", range.least, range.most),
           text);
  };
  return {std::move(name), "X", std::move(help), std::move(read), io::format_number(number)};
}

Option choice_option(std::string name, std::string& chosen, const settings::Choice& choice,
                     std::string help) {
  return choice_option(std::move(name), chosen,
                       std::vector<std::string>(choice.names.begin(), choice.names.end()), std::move(help));
}

Option choice_option(std::string name, std::string& chosen, std::vector<std::string> choices,
                     std::string help) {
  std::string listed;
  for (const std::string& each : choices) listed += (listed.empty() ? "" : "|") + each;
  auto read = [&chosen, name, choices, listed](const std::string& text) {
    if (std::find(choices.begin(), choices.end(), text) == choices.end())
      refuse(name, "one of " + listed, text);
    chosen = text;
  };
  return {std::move(name), listed, std::move(help), std::move(read), chosen, std::move(choices)};
}

Option path_option(std::string name, std::string value, std::string& path, std::string help) {
  auto read = [&path, name](const std::string& text) {
    if (text.empty()) throw UsageError(name + " takes a path, and was given an empty one");
    path = text;
  };
  return {std::move(name), std::move(value), std::move(help), std::move(read), path};
}

Option list_option(std::string name, std::string value, std::vector<std::string>& words, std::string help) {
  return {.name = std::move(name),
          .value = std::move(value),
          .help = std::move(help),
          .read = [&words](const std::string& text) { words.push_back(text); },
          .repeats = true};
}

Option program_option(std::string& program) {
  return path_option("MODEL", "FILE", program, "The Stan program");
}

Option include_path_option(std::vector<std::string>& folders) {
  return list_option("--include-path", "DIR", folders, "A further folder to search for #include");
}

Option fit_paths_option(std::vector<std::string>& paths) {
  return list_option("PATH", "FILE", paths, "A fit's folder, or a file for each chain");
}

Option chains_option(int& chains) {
  return count_option("--chains", chains, settings::kChains.range, "Markov chains");
}

Option json_option(bool& json) { return switch_option("--json", json, "Print JSON"); }

Option seed_option(uint64_t& seed) {
  seed = fresh_seed();
  return {"--seed", "N", "Repeats a run (default: a fresh one)",
          [&seed](const std::string& text) { seed = read_whole_number("--seed", text, settings::kSeed); }};
}

Option required(Option option) {
  option.required = true;
  return option;
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace stanpede::cli
