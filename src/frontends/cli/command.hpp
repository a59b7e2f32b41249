// How a command declares itself. The parser, the help and shell completion all work from these tables.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "inference/settings.hpp"

namespace stanpede::cli {

struct Option {
  std::string name;   // "--data", or in capitals for an argument without a flag, which is required
  std::string value;  // "N", "FILE", "DIR", ...; empty for a switch. The shell completes FILE... and DIR
  std::string help;
  std::function<void(const std::string&)> read;  // throws UsageError
  std::string shown_default;
  std::vector<std::string> suggestions;  // for the shell
  bool required = false;
  bool repeats = false;
};

using Options = std::vector<Option>;

// The options read into variables that `run` keeps alive. It reports a fault by throwing one of
// support/errors.hpp.
struct Command {
  std::string name;
  std::string help;
  std::string example;  // the words after the name
  Options options;
  std::function<void()> run;
};

// In the order of the help.
std::vector<Command> all_commands();

// Each of these shows the variable's present value as its default.
Option switch_option(std::string name, bool& on, std::string help);
Option count_option(std::string name, int& count, settings::Range range, std::string help);
Option number_option(std::string name, double& number, settings::Range range, std::string help);
Option choice_option(std::string name, std::string& chosen, std::vector<std::string> choices,
                     std::string help);
Option choice_option(std::string name, std::string& chosen, const settings::Choice& choice, std::string help);
Option path_option(std::string name, std::string value, std::string& path, std::string help);
// It may be given many times.
Option list_option(std::string name, std::string value, std::vector<std::string>& words, std::string help);

// Those that several commands share.
Option program_option(std::string& program);
Option include_path_option(std::vector<std::string>& folders);
Option fit_paths_option(std::vector<std::string>& paths);
Option chains_option(int& chains);
Option json_option(bool& json);
Option seed_option(uint64_t& seed);

Option required(Option option);
Options operator+(Options first, const Options& second);

}  // namespace stanpede::cli
