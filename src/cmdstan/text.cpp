#include "cmdstan/text.hpp"

#include <algorithm>

#include "io/text.hpp"

namespace stanpede::cmdstan {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_among(char c, std::string_view characters) { return characters.find(c) != kNowhere; }

// The place of the quote that closes one at `start`, if one opens there.
size_t closing_quote(std::string_view flags, size_t start) {
  if (!is_among(flags[start], "'\"") || (start > 0 && !is_among(flags[start - 1], " \t=,"))) return kNowhere;
  size_t end = start;
  do {
    end = flags.find(flags[start], end + 1);
  } while (end < flags.size() - 1 && !is_among(flags[end + 1], " \t,"));
  return end;
}

}  // namespace

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::vector<std::string> split_flags(std::string_view flags) {
  std::vector<std::string> words(1);
  for (size_t i = 0; i < flags.size(); ++i) {
    if (is_among(flags[i], " \t\r\n")) {
      words.emplace_back();
    } else if (flags[i] == '\\' && i + 1 < flags.size() && is_among(flags[i + 1], " '\"\\")) {
      words.back() += flags[++i];
    } else if (const size_t end = closing_quote(flags, i); end != kNowhere) {
      words.back() += flags.substr(i + 1, end - i - 1);
      i = end;
    } else {
      words.back() += flags[i];
    }
  }
  std::erase(words, "");
  return words;
}

std::vector<std::string> split_at(char separator, std::string_view text) {
  const std::vector<std::string_view> parts = io::split(text, separator);
  return {parts.begin(), parts.end()};
}

}  // namespace stanpede::cmdstan
