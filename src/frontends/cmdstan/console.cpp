#include "frontends/cmdstan/console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "frontends/cmdstan/text.hpp"
#include "platform/terminal.hpp"

namespace stanpede::cmdstan {
namespace {

constexpr std::string_view kException = "Exception: ";

struct Placed {
  std::string_view before;
  std::string_view file;
  int line = 0;
  int column = 0;
  std::string_view text;
};

// Takes ":12" off the end of the text.
bool take_last_number(std::string_view& text, int& number) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return false;
  const auto [stop, fault] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), number);
  const bool is_number = fault == std::errc() && stop == text.data() + text.size();
  text = text.substr(0, colon);
  return is_number;
}

std::optional<Placed> find_place(std::string_view line) {
  for (size_t start = 0, end = line.find(": "); end != std::string_view::npos;
       end = line.find(": ", start = end + 2)) {
    Placed placed{.before = line.substr(0, start),
                  .file = line.substr(start, end - start),
                  .text = line.substr(end + 2)};
    if (take_last_number(placed.file, placed.column) && take_last_number(placed.file, placed.line))
      return placed;
  }
  return std::nullopt;
}

}  // namespace

std::string with_exception_lines(std::string_view message) {
  const std::vector<std::string> lines = split_at('\n', message);
  std::string text;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) text += '\n';
    const std::optional<Placed> placed = find_place(lines[i]);
    if (!placed) {
      text += lines[i];
      continue;
    }
    // The excerpt follows: a line of the program, and then the marks under it. stanc counts columns from 0.
    const auto tildes = i + 2 < lines.size() ? std::ranges::count(lines[i + 2], '~') : 0;
    text += fmt::format("{}{}{}{} (in '{}', line {}, column {} to column {})", placed->before,
                        placed->before.empty() ? "" : "\n", kException, placed->text, placed->file,
                        placed->line, placed->column - 1, placed->column + tildes);
  }
  return text;
}

std::string as_exception(std::string_view message) {
  const std::string text = with_exception_lines(message);
  return text.starts_with(kException) ? text : std::string(kException) + text;
}

void print_line(std::string_view text) { write_output(std::string(text) + "\n"); }

void print_warnings(std::span<const fitting::Warning> warnings) {
  for (const fitting::Warning& warning : warnings)
    print_line("Warning: " + with_exception_lines(warning.text()));
}

}  // namespace stanpede::cmdstan
