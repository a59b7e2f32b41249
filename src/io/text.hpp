// The small pieces of text that every file format here shares. None depends on the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stanpede::io {

// Takes the whole text: a decimal number, or "inf", "infinity" or "nan" in any case, with or without a sign.
std::optional<double> parse_number(std::string_view text);

// The shortest text that reads back exactly. Integers have no exponent, and the rest are "nan", "inf" and
// "-inf".
void append_number(std::string& text, double value);
std::string format_number(double value);

// As printf's %g writes it, with 1 to 18 significant digits.
void append_rounded(std::string& text, double value, int digits);

std::string_view trim_spaces(std::string_view text);

// One piece more than there are separators.
std::vector<std::string_view> split(std::string_view text, char separator);

// A piece of a file in quotes, cut short and with odd bytes escaped, so that it is fit for a message.
std::string quote_briefly(std::string_view text);

}  // namespace stanpede::io
