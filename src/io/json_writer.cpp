#include "io/json_writer.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/json_reader.hpp"
#include "io/text.hpp"

namespace stanpede::io {

std::string json_string(std::string_view text) {
  const bool is_utf8 = is_valid_utf8(text);
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (c == '\n') {
      quoted += "\\n";
    } else if (byte < 0x20 || (byte >= 0x80 && !is_utf8)) {
      quoted += fmt::format("\\u{:04x}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string json_number(double value) {
  if (std::isnan(value)) return "\"NaN\"";
  if (std::isinf(value)) return value > 0 ? "\"Inf\"" : "\"-Inf\"";
  return format_number(value);
}

}  // namespace stanpede::io
