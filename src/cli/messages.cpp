#include "cli/messages.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "support/terminal.hpp"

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

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_duration(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 9.95) return fmt::format("{:.2g} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace stanpede::cli
