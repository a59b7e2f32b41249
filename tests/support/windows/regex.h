// POSIX's regular expressions, without which GoogleTest knows no classes or groups on Windows.
#pragma once

#include <regex>

// NOLINTBEGIN(readability-identifier-naming)
struct regex_t {
  std::regex pattern;
};
struct regmatch_t {};
inline constexpr int REG_EXTENDED = 1;

inline int regcomp(regex_t* compiled, const char* text, int /*flags*/) {
  compiled->pattern = std::regex(text, std::regex::extended);
  return 0;
}
inline int regexec(const regex_t* compiled, const char* text, size_t /*count*/, regmatch_t* /*matches*/,
                   int /*flags*/) {
  return std::regex_search(text, compiled->pattern) ? 0 : 1;
}
inline void regfree(regex_t* /*compiled*/) {}
// NOLINTEND(readability-identifier-naming)
