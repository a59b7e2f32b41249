#include "io/variable.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text.hpp"
#include "support/errors.hpp"

namespace stanpede::io {

std::string describe_place(std::span<const int> indexes) {
  std::string text;
  for (const int index : indexes) text += fmt::format("{}{}", text.empty() ? " at [" : ", ", index + 1);
  return text.empty() ? text : text + "]";
}

std::string describe_place(std::span<const int> dims, size_t offset) {
  std::vector<int> indexes(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; offset /= dims[axis]) {
    indexes[axis] = static_cast<int>(offset % dims[axis]);
  }
  return describe_place(indexes);
}

std::string missing_value_fault(std::string_view spelling, std::string_view place) {
  return fmt::format(
      "has a missing value ({}){}\nStan's data has none: leave the case out, or model it as a parameter.",
      spelling, place);
}

std::string text_value_fault(std::string_view text, std::string_view place) {
  return fmt::format(
      "has the text {}{}\nWrite numbers without quotes, and code categories as integers from 1.",
      quote_briefly(text), place);
}

void fail_syntax(const std::string& file, std::string_view text, size_t offset, std::string_view message) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view after = text.substr(before.size());
  const size_t line_start = before.rfind('\n') + 1;  // npos wraps to 0
  const std::string found =
      after.empty() ? "the end of the file" : quote_briefly(after.substr(0, after.find_first_of("\r\n")));
  throw InputError(fmt::format("{}:{}:{}: {}, at {}", file,
                               std::count(before.begin(), before.end(), '\n') + 1,
                               before.size() - line_start + 1, message, found));
}

}  // namespace stanpede::io
