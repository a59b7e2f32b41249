#include "frontends/cli/messages.hpp"

#include <fmt/core.h>

#include <array>

#include "platform/terminal.hpp"

namespace stanpede::cli {

std::string labelled(Severity severity, std::string_view text, bool in_color) {
  struct Label {
    std::string_view word;
    int color;
  };
  constexpr std::array<Label, 3> kLabels = {{{"note", 36}, {"warning", 33}, {"error", 31}}};
  const auto [word, color] = kLabels[static_cast<size_t>(severity)];
  return in_color ? fmt::format("\033[1;{}m{}:\033[0m {}\n", color, word, text)
                  : fmt::format("{}: {}\n", word, text);
}

void note(std::string_view text) { write_error(labelled(Severity::Note, text, error_takes_color())); }

}  // namespace stanpede::cli
