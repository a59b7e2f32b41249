#include "random/shrink.hpp"

#include <algorithm>
#include <cctype>
#include <set>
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

// Without all those variables of a block that nothing uses.
std::string without_unused(std::string text, const std::string& block) {
  const size_t header = text.find("\n" + block + " {\n");
  if (header == std::string::npos) return text;
  for (size_t start = text.find('\n', header + 1) + 1; text[start] == ' ';) {
    const size_t end = text.find('\n', start) + 1;
    if (std::string shorter = replaced(text, start, end, ""); type_checks(shorter)) {
      text = std::move(shorter);
    } else {
      start = end;
    }
  }
  return text;
}

class Shrinker {
 public:
  Shrinker(Case failing, const std::function<bool(const Case&)>& still_fails)
      : best_(std::move(failing)), still_fails_(still_fails) {}

  // The largest cuts come first, since a trial on a GPU takes seconds.
  Case run() {
    for (size_t length = 0; length != best_.program.size();) {
      length = best_.program.size();
      shrink_sizes();
      drop_unused_inputs();
      cut_everywhere(without_line);
      drop_unused_inputs();
      cut_everywhere(without_brackets);
    }
    return best_;
  }

 private:
  bool adopt(Case smaller) {
    const bool is_new = tried_.emplace(smaller.sizes, smaller.program).second;
    if (!is_new || !type_checks(smaller.program) || !still_fails_(smaller)) return false;
    best_ = std::move(smaller);
    return true;
  }

  bool adopt(const std::string& program) {
    return program.size() < best_.program.size() && adopt({best_.seed, best_.sizes, program});
  }

  void shrink_sizes() {
    for (size_t dim = 0; dim < best_.sizes.size(); ++dim) {
      for (const int size : {2, 3, 5, 9, 17, 65, 257}) {
        Case smaller = best_;
        if (size >= std::exchange(smaller.sizes[dim], size) || adopt(smaller)) break;
      }
    }
  }

  void drop_unused_inputs() {
    for (const char* block : {"parameters", "data"}) adopt(without_unused(best_.program, block));
  }

  void cut_everywhere(Programs (*cut)(const std::string&, size_t)) {
    for (size_t at = 0; at < best_.program.size();) {
      const Programs candidates = cut(best_.program, at);
      if (std::ranges::none_of(candidates, [&](const std::string& program) { return adopt(program); })) ++at;
    }
  }

  Case best_;
  const std::function<bool(const Case&)>& still_fails_;
  std::set<std::pair<Sizes, std::string>> tried_;
};

}  // namespace

Case shrink(Case failing, const std::function<bool(const Case&)>& still_fails) {
  return Shrinker(std::move(failing), still_fails).run();
}

}  // namespace stanpede::random_programs
