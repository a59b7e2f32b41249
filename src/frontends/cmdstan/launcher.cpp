#include "frontends/cmdstan/launcher.hpp"

#include <fmt/core.h>

#include "frontends/cmdstan/commands.hpp"
#include "frontends/cmdstan/text.hpp"
#include "platform/programs.hpp"

namespace stanpede::cmdstan {
namespace {

// `arguments` are in sh's syntax.
std::string script(const std::vector<std::string>& engines, std::string_view arguments) {
  std::string places;
  for (const std::string& engine : engines) places += shell_quoted(engine) + " ";
  return fmt::format(R"sh(#!/bin/sh
# Made by stanpede, which does the work.
for engine in {}"${{CMDSTAN:+$CMDSTAN/bin/stanpede}}" "$(command -v stanpede)"; do
  if [ -f "$engine" ] && [ -x "$engine" ]; then exec "$engine" {} {} "$@"; fi
done
printf '%s\n' "Error: $0 needs stanpede, which has moved. Put it on PATH, or run 'stanpede cmdstan DIR' again." >&2
exit 1
)sh",
                     places, kToolFlag, arguments);
}

}  // namespace

std::string own_engine() { return own_program_path(); }

std::string tool_launcher(const std::vector<std::string>& engines, const std::string& tool) {
  return script(engines, tool);
}

// sh has left the script before it would read further.
std::string model_launcher(const std::vector<std::string>& engines, const std::string& fields) {
  return script(engines, R"(model "$0")") + fields;
}

void publish_engine(const std::string& path) { publish_link(path, own_engine()); }

bool is_program(std::string_view start) { return start.starts_with("#!/b") || start.starts_with("\177ELF"); }

}  // namespace stanpede::cmdstan
