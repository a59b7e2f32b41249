#include "frontends/cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "fitting/version.hpp"
#include "frontends/cli/command.hpp"
#include "io/text.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"

namespace stanpede::cli {
namespace {

void add_option(CLI::App& parser, const Option& option) {
  if (option.value.empty()) {
    parser.add_flag_callback(option.name, [&option] { option.read(""); }, option.help);
    return;
  }
  const auto read_each = [&option](const CLI::results_t& words) {
    for (const std::string& word : words) option.read(word);
    return true;
  };
  const bool positional = !option.name.starts_with('-');
  const std::string help =
      option.help + (option.shown_default.empty() ? "" : " (default: " + option.shown_default + ")");
  CLI::Option* added = parser.add_option(option.name, CLI::callback_t(read_each), help)
                           ->type_name(positional ? "" : option.value)
                           ->required(positional || option.required);
  if (option.repeats) added->take_all();
  if (option.repeats && positional) added->expected(1, -1)->allow_extra_args();
}

void add_command(CLI::App& app, const Command& command) {
  CLI::App& parser = *app.add_subcommand(command.name, command.help);
  parser.footer(
      fmt::format("Example:\n  stanpede {}", io::trim_spaces(command.name + " " + command.example)));
  for (const Option& option : command.options) add_option(parser, option);
  parser.callback(command.run);
}

[[noreturn]] void fail_usage(CLI::App& app, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (!chosen.empty()) {
    throw UsageError(fmt::format("{}\nSee 'stanpede {} --help'.", error.what(), chosen.front()->get_name()));
  }
  const std::vector<std::string> strays = app.remaining();
  const std::string fault =
      strays.empty() ? "name a command" : io::quote_briefly(strays.front()) + " is not a command";
  throw UsageError(fmt::format("{}\n\n{}", fault, io::trim_spaces(app.help())));
}

}  // namespace

void run_command_line(int count, const char* const* words) {
  CLI::App app("Runs Stan programs on GPUs and CPUs.", "stanpede");
  app.allow_windows_style_options(false);  // or there a path such as /data/model.stan would be an option
  app.set_version_flag("--version", std::string("stanpede ") + fitting::version(), "Print the version");
  app.set_help_flag("-h,--help", "Print this help");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.group("Commands");
  app.require_subcommand(1);
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) add_command(app, command);
  try {
    app.parse(count, words);
  } catch (const CLI::CallForVersion& version) {
    write_output(fmt::format("{}\n", version.what()));
  } catch (const CLI::CallForHelp&) {
    write_output(app.help());
  } catch (const CLI::ParseError& error) {
    fail_usage(app, error);
  }
}

}  // namespace stanpede::cli
