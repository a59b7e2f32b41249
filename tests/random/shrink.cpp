#include "random/shrink.hpp"

#include <cctype>
#include <utility>
#include <vector>

#include "support/errors.hpp"
#include "syntax/load.hpp"

namespace stanpede::random_programs {
namespace {

using Programs = std::vector<std::string>;

bool type_checks(const std::string& program) {
  try {
    std::vector<std::string> notes;
    syntax::load_program(SourceFile{"candidate", program}, notes);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

int depth_change(char c) { return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}'); }

size_t closer_of(const std::string& text, size_t open) {
  for (int depth = 1; depth > 0; depth += depth_change(text[open])) ++open;
  return open;
}

std::string replaced(std::string text, size_t start, size_t end, const std::string& part) {
  return text.replace(start, end - start, part);
}

// If a line starts here: the program without that statement or block, and with only the block's contents.
Programs without_line(const std::string& text, size_t start) {
  if (start > 0 && text[start - 1] != '\n') return {};
  const size_t end = text.find('\n', start) + 1;
  if (text[end - 2] != '{')
    return text[end - 2] == ';' ? Programs{replaced(text, start, end, "")} : Programs{};
  const size_t close = closer_of(text, end - 2);
  const size_t last_line = text.rfind('\n', close) + 1;
  return {replaced(text, start, close + 2, ""),
          replaced(text, start, close + 2, text.substr(end, last_line - end))};
}

// If a bracket opens here: the program with something simpler for the call, index or expression that it
// makes.
Programs without_brackets(const std::string& text, size_t open) {
  if (text[open] != '(' && text[open] != '[') return {};
  const size_t close = closer_of(text, open);
  size_t start = open;
  while (std::isalnum(text[start - 1]) || text[start - 1] == '_') --start;
  std::vector<std::string> parts = {"1", "0.7", "a", "x", "z", "u", "beta", ""};
  int depth = 0;
  for (size_t k = open + 1; k < close; ++k) {
    depth += depth_change(text[k]);
    if (depth > 0 || (text[k] != ' ' && text[k] != ',')) {
      parts.back() += text[k];
    } else if (!parts.back().empty()) {
      parts.emplace_back();
    }
  }
  for (std::string& part : parts) part = replaced(text, start, close + 1, part);
  return parts;
}

}  // namespace

Case shrink(Case failing, const std::function<bool(const Case&)>& still_fails) {
  const auto adopt = [&](Case smaller) {
    if (!type_checks(smaller.program) || !still_fails(smaller)) return false;
    failing = std::move(smaller);
    return true;
  };
  for (size_t length = 0; length != failing.program.size();) {
    length = failing.program.size();
    for (size_t dim = 0; dim < failing.sizes.size(); ++dim) {
      for (const int size : {2, 3, 5, 9, 17, 65, 257}) {
        Case smaller = failing;
        if (size >= std::exchange(smaller.sizes[dim], size) || adopt(smaller)) break;
      }
    }
    // Backwards, so that a variable's uses go before its declaration is tried.
    for (const auto cut : {without_line, without_brackets}) {
      for (size_t at = failing.program.size(); at-- > 0;) {
        if (at >= failing.program.size()) continue;
        for (const std::string& program : cut(failing.program, at)) {
          if (program.size() < failing.program.size() && adopt({failing.seed, failing.sizes, program})) break;
        }
      }
    }
  }
  return failing;
}

}  // namespace stanpede::random_programs
