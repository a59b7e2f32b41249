#include "io/text.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace stanpede::io {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// What a number too large or too small for a double rounds to.
double round_out_of_range(std::string_view text) {
  const size_t exponent = text.find_first_of("eE");
  const bool tiny = exponent == std::string_view::npos ? text.find('.') < text.find_first_of("123456789")
                                                       : text[exponent + 1] == '-';
  return std::copysign(tiny ? 0.0 : HUGE_VAL, text.front() == '-' ? -1.0 : 1.0);
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, fault] = std::from_chars(text.data(), end, value);
  if (stop != end || fault == std::errc::invalid_argument) return std::nullopt;
  return fault == std::errc::result_out_of_range ? round_out_of_range(text) : value;
}

void append_number(std::string& text, double value) {
  if (std::isnan(value)) {
    text += "nan";
    return;
  }
  std::array<char, 32> digits;
  const bool whole = std::abs(value) < 0x1p53 && value == static_cast<double>(static_cast<int64_t>(value));
  // std::to_chars would write 0.0001 as 1e-04.
  const char* end = whole ? fmt::format_to(digits.data(), FMT_COMPILE("{}"), static_cast<int64_t>(value))
                          : fmt::format_to(digits.data(), FMT_COMPILE("{}"), value);
  text.append(digits.data(), end - digits.data());
}

std::string format_number(double value) {
  std::string text;
  append_number(text, value);
  return text;
}

// fmt takes twice as long over this.
void append_rounded(std::string& text, double value, int digits) {
  std::array<char, 32> room;
  const char* end =
      std::to_chars(room.data(), room.data() + room.size(), value, std::chars_format::general, digits).ptr;
  text.append(room.data(), end - room.data());
}

std::string_view trim_spaces(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
  }
  return pieces;
}

std::string quote_briefly(std::string_view text) {
  constexpr size_t kLongest = 40;
  std::string quoted = "'";
  for (const char c : text.substr(0, kLongest)) {
    quoted +=
        c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
  }
  return quoted + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace stanpede::io
