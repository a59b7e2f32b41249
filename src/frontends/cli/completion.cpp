// Scripts that complete commands, options and their values, made from the table of commands.
#include <fmt/core.h>

#include <memory>

#include "frontends/cli/commands.hpp"
#include "frontends/cmdstan/text.hpp"
#include "platform/terminal.hpp"

namespace stanpede::cli {
namespace {

// Its single quotes suit all three shells.
using cmdstan::shell_quoted;

enum class Paths { None, Folders, All };

bool has_flag(const Option& option) { return option.name.starts_with('-'); }

Paths paths_of(const Option& option) {
  return option.value == "DIR" ? Paths::Folders : option.value.starts_with("FILE") ? Paths::All : Paths::None;
}

std::string suggested(const Option& option) {
  std::string words;
  for (const std::string& word : option.suggestions) words += (words.empty() ? "" : " ") + word;
  return words;
}

std::string bash_offer(const Option& option) {
  if (paths_of(option) == Paths::None) return "words=" + shell_quoted(suggested(option));
  return paths_of(option) == Paths::Folders ? "compopt -o dirnames" : "compopt -o default";
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string names;
  std::string values;
  std::string others;
  for (const Command& command : commands) {
    names += command.name + " ";
    std::string flags;
    std::string argument;
    for (const Option& option : command.options) {
      if (!has_flag(option)) {
        argument = fmt::format("    {}:*) {} ;;\n", command.name, bash_offer(option));
        continue;
      }
      flags += option.name + " ";
      if (!option.value.empty())
        values += fmt::format("    {}:{}:*) {} ;;\n", command.name, option.name, bash_offer(option));
    }
    others += fmt::format("    {}:*:-*) words='{}--help' ;;\n{}", command.name, flags, argument);
  }
  return fmt::format(R"(_stanpede() {{
  local word=$2 before=$3 command=${{COMP_WORDS[1]}} words=
  [[ $COMP_CWORD == 1 ]] && command=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD-2]}}
  case $command:$before:$word in
    :*:-*) words='--help --version' ;;
    :*) words='{}' ;;
{}{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -F _stanpede stanpede
)",
                     names, values, others);
}

std::string zsh_specification(const Option& option) {
  const Paths paths = paths_of(option);
  const std::string offer = paths == Paths::All       ? "_files"
                            : paths == Paths::Folders ? "_files -/"
                                                      : "(" + suggested(option) + ")";
  std::string text = option.repeats ? "*" : "";
  if (!has_flag(option)) return text + ":" + option.name + ":" + offer;
  text += option.name + (option.value.empty() ? "[" : "=[");
  for (const char c : option.help)
    text += c == '[' || c == ']' || c == ':' ? std::string{'\\', c} : std::string{c};
  return text + (option.value.empty() ? "]" : "]:" + option.value + ":" + offer);
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += "    " + shell_quoted(command.name + ":" + command.help) + "\n";
    cases += fmt::format("    {}) _arguments '--help[Print the help]'", command.name);
    for (const Option& option : command.options)
      cases += " \\\n      " + shell_quoted(zsh_specification(option));
    cases += " ;;\n";
  }
  return fmt::format(R"(#compdef stanpede
_stanpede() {{
  local -a names=(
{}  )
  if (( CURRENT == 2 )); then
    _describe command names
    return
  fi
  shift words
  (( CURRENT-- ))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _stanpede ]]; then _stanpede "$@"; else compdef _stanpede stanpede; fi
)",
                     names, cases);
}

std::string fish_script(const std::vector<Command>& commands) {
  std::string script = "complete -c stanpede -f -l help -d 'Print the help'\ncomplete -c stanpede -f\n";
  for (const Command& command : commands) {
    script += fmt::format("complete -c stanpede -n __fish_use_subcommand -a {} -d {}\n", command.name,
                          shell_quoted(command.help));
    for (const Option& option : command.options) {
      script += fmt::format("complete -c stanpede -n '__fish_seen_subcommand_from {}'", command.name);
      if (has_flag(option))
        script += fmt::format(" -l {}{} -d {}", option.name.substr(2), option.value.empty() ? "" : " -r",
                              shell_quoted(option.help));
      script +=
          paths_of(option) == Paths::None ? " -f -a " + shell_quoted(suggested(option)) + "\n" : " -F\n";
    }
  }
  return script;
}

void print_script(const std::string& shell) {
  const auto script = shell == "bash" ? bash_script : shell == "zsh" ? zsh_script : fish_script;
  write_output(script(all_commands()));
}

}  // namespace

Command completion_command() {
  const auto shell = std::make_shared<std::string>();
  return {.name = "completion",
          .help = "Print the script that lets a shell complete these commands",
          .example = "bash > ~/.local/share/bash-completion/completions/stanpede",
          .options = {choice_option("SHELL", *shell, {"bash", "zsh", "fish"}, "bash, zsh or fish")},
          .run = [shell] { print_script(*shell); }};
}

}  // namespace stanpede::cli
