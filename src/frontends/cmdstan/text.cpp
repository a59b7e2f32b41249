#include "frontends/cmdstan/text.hpp"

#include <algorithm>

#include "io/text.hpp"

namespace stanpede::cmdstan {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kQuotedApostrophe = R"('\'')";

bool is_among(char c, std::string_view characters) { return characters.find(c) != kNowhere; }

struct Quoted {
  std::string text;
  size_t end = kNowhere;  // the place of the closing quote
};

// What a quote at `start` encloses, if one opens there.
Quoted read_quoted(std::string_view flags, size_t start) {
  const char quote = flags[start];
  if (!is_among(quote, "'\"") || (start > 0 && !is_among(flags[start - 1], " \t=,"))) return {};
  std::string text;
  for (size_t i = start + 1; i < flags.size(); ++i) {
    const char next = i + 1 < flags.size() ? flags[i + 1] : ' ';
    if (quote == '\'' && flags.substr(i).starts_with(kQuotedApostrophe)) {
      i += kQuotedApostrophe.size() - 1;
    } else if (quote == '"' && flags[i] == '\\' && is_among(next, "\"$`\\")) {
      ++i;
    } else if (flags[i] == quote && is_among(next, " \t,")) {
      return {text, i};
    }
    text += flags[i];
  }
  return {};
}

}  // namespace

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(kQuotedApostrophe) : std::string(1, c);
  return word + "'";
}

std::vector<std::string> split_flags(std::string_view flags) {
  std::vector<std::string> words(1);
  for (size_t i = 0; i < flags.size(); ++i) {
    if (is_among(flags[i], " \t\r\n")) {
      words.emplace_back();
    } else if (flags[i] == '\\' && i + 1 < flags.size() && is_among(flags[i + 1], " '\"\\")) {
      words.back() += flags[++i];
    } else if (const Quoted quoted = read_quoted(flags, i); quoted.end != kNowhere) {
      words.back() += quoted.text;
      i = quoted.end;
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
