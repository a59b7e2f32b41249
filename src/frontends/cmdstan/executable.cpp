// After the launcher comes a line with kMark and the format. Each
// field is then a line with its name and length, its bytes, and a newline. A reader skips fields that it does
// not know.
#include "frontends/cmdstan/executable.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <optional>

#include "frontends/cmdstan/launcher.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

// Raised when a reader of the earlier format would misread the new one.
constexpr size_t kFormat = 1;
constexpr std::string_view kMark = "\nstanpede-model-format";
constexpr std::string_view kLastField = "end";

constexpr std::array kTexts = {
    std::pair{"name", &Executable::model_name}, std::pair{"stanc-flags", &Executable::stanc_flags},
    std::pair{"opencl-ids", &Executable::opencl_ids}, std::pair{"program", &Executable::program}};

// Each is an empty field, which is there if it is on.
constexpr std::array kSwitches = {
    std::pair{"threads", &Executable::threads}, std::pair{"mpi", &Executable::mpi},
    std::pair{"no-range-checks", &Executable::no_range_checks}, std::pair{"opencl", &Executable::opencl},
    std::pair{"chosen-by-variable", &Executable::chosen_by_variable}};

std::string field(std::string_view name, std::string_view bytes = "") {
  return fmt::format("{} {}\n{}\n", name, bytes.size(), bytes);
}

struct Heading {
  std::string_view name;
  size_t number = 0;
};

// Takes a line such as "name 12" off the text.
std::optional<Heading> take_heading(std::string_view& text) {
  const size_t end = text.find('\n');
  const size_t space = text.substr(0, end).find(' ');
  if (end == std::string_view::npos || space == std::string_view::npos) return std::nullopt;
  Heading heading{text.substr(0, space)};
  const auto [stop, fault] = std::from_chars(text.data() + space + 1, text.data() + end, heading.number);
  if (fault != std::errc() || stop != text.data() + end) return std::nullopt;
  text.remove_prefix(end + 1);
  return heading;
}

std::optional<Executable> read_fields(std::string_view text) {
  Executable executable;
  while (const std::optional<Heading> heading = take_heading(text)) {
    const auto [name, length] = *heading;
    if (length >= text.size() || text[length] != '\n') break;
    if (name == kLastField) return executable;
    for (const auto& [known, member] : kTexts) {
      if (name == known) executable.*member = text.substr(0, length);
    }
    for (const auto& [known, member] : kSwitches) executable.*member |= name == known;
    text.remove_prefix(length + 1);
  }
  return std::nullopt;
}

}  // namespace

std::string executable_text(const Executable& executable, const std::vector<std::string>& engines) {
  std::string text = fmt::format("{} {}\n", kMark, kFormat);
  for (const auto& [name, member] : kSwitches) text += executable.*member ? field(name) : "";
  for (const auto& [name, member] : kTexts) text += field(name, executable.*member);
  return model_launcher(engines, text + field(kLastField));
}

Executable parse_executable(std::string_view text, const std::string& path) {
  const size_t mark = text.find(kMark);
  text = mark == std::string_view::npos ? "" : text.substr(mark + 1);
  const std::optional<Heading> format = take_heading(text);
  if (format && format->number > kFormat) {
    throw InputError(
        fmt::format("'{}' was built by a later stanpede, in format {}. Upgrade stanpede, or remove "
                    "the file and build the model again.",
                    path, format->number));
  }
  std::optional<Executable> executable = format ? read_fields(text) : std::nullopt;
  if (!executable) {
    throw InputError(fmt::format("'{}' is damaged. Remove it, and build the model again.", path));
  }
  executable->path = path;
  return *std::move(executable);
}

}  // namespace stanpede::cmdstan
