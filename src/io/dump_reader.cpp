#include "io/dump_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "io/text.hpp"

namespace stanpede::io {
namespace {

// A few bytes such as 1:2000000000 must not be able to ask for all memory.
constexpr double kLongestSequence = 250e6;
// R's functions that make a vector of a given length.
constexpr std::string_view kVectorModes[] = {"integer", "double", "numeric", "logical", "character"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }
bool is_count(double value) { return value >= 0 && value <= INT_MAX && value == std::trunc(value); }

std::vector<double> to_row_major(const std::vector<double>& column_major, const std::vector<int>& dims) {
  std::vector<double> values(column_major.size());
  for (size_t from = 0; from < values.size(); ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int dim : dims) {
      to = to * dim + rest % dim;
      rest /= dim;
    }
    values[to] = column_major[from];
  }
  return values;
}

class Reader {
 public:
  Reader(std::string_view text, const std::string& file) : text_(text), file_(file) {}

  Variables variables() {
    Variables variables;
    while (peek() != '\0' || position_ < text_.size()) {
      const std::string name(name_or_text());
      if (name.empty() || !(accept("<-") || accept("="))) {
        fail("expected JSON, or an assignment in R's dump format such as N <- 10");
      }
      variables.insert_or_assign(name, variable());
      accept(";");
    }
    return variables;
  }

 private:
  // The first element that is no number. Its place is known only once the dims have been read.
  struct Flaw {
    std::string (*describe)(std::string_view, std::string_view) = nullptr;
    std::string_view text;
    size_t offset = 0;
  };

  [[noreturn]] void fail(std::string_view message) const { fail_syntax(file_, text_, position_, message); }

  // The next character that is neither space nor comment, or 0 at the end.
  char peek() {
    for (; position_ < text_.size(); ++position_) {
      if (text_[position_] == '#')
        position_ = std::min(text_.find_first_of("\r\n", position_), text_.size()) - 1;
      else if (!trim_spaces(text_.substr(position_, 1)).empty())
        return text_[position_];
    }
    return '\0';
  }

  bool accept(std::string_view symbol) {
    peek();
    if (!text_.substr(position_).starts_with(symbol)) return false;
    position_ += symbol.size();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail(fmt::format("expected '{}'", symbol));
  }

  // A name, or a number without its sign.
  std::string_view word() {
    const bool numeric = is_digit(peek()) || peek() == '.';
    const size_t start = position_;
    for (; position_ < text_.size(); ++position_) {
      const char c = text_[position_];
      const bool exponent_sign = numeric && (c == '-' || c == '+') && (text_[position_ - 1] | ' ') == 'e';
      if (!is_digit(c) && !is_letter(c) && c != '.' && c != '_' && !exponent_sign) break;
    }
    return text_.substr(start, position_ - start);
  }

  std::string_view name_or_text() {
    const char quote = peek();
    if (!is_quote(quote)) return word();
    size_t end = position_ + 1;
    while (end < text_.size() && text_[end] != quote) end += text_[end] == '\\' ? 2 : 1;
    if (end >= text_.size()) fail("this quote is never closed");
    const size_t start = std::exchange(position_, end + 1) + 1;
    return text_.substr(start, end - start);
  }

  // Takes `name` and the symbol after it, or nothing.
  bool accept_pair(std::string_view name, std::string_view symbol) {
    const size_t start = position_;
    if (accept(name) && accept(symbol)) return true;
    position_ = start;
    return false;
  }

  Variable variable() {
    flaw_ = {};
    Variable variable;
    const bool structured = accept_pair("structure", "(");
    if (structured) accept_pair(".Data", "=");
    if (accept_pair("list", "(")) {
      variable.fault =
          "is an R list or data frame\nWrite each column as a variable, or convert it with as.matrix.";
      skip_arguments();
      expect(")");
    } else if (const std::string_view function = unknown_call(); !function.empty()) {
      variable.fault = fmt::format(
          "is the R call {}(...), and R code in a data file is not run\nWrite its numbers out.", function);
    } else if (read_vector(variable.values)) {
      variable.dims = {static_cast<int>(variable.values.size())};
    }
    if (structured) read_attributes(variable);
    if (flaw_.describe && variable.fault.empty()) {
      std::vector<int> indexes;
      for (const int dim : variable.dims) {
        indexes.push_back(static_cast<int>(flaw_.offset % dim));
        flaw_.offset /= dim;
      }
      variable.fault = flaw_.describe(flaw_.text, describe_place(indexes));
    }
    if (variable.dims.size() > 1) variable.values = to_row_major(variable.values, variable.dims);
    return variable;
  }

  // Takes a call that makes no numbers here, such as as.Date(...), and gives the function's name.
  std::string_view unknown_call() {
    const size_t start = position_;
    const std::string_view name = is_letter(peek()) ? word() : "";
    if (!name.empty() && name != "c" && std::ranges::count(kVectorModes, name) == 0 && accept("(")) {
      skip_arguments();
      expect(")");
      return name;
    }
    position_ = start;
    return {};
  }

  // Only the dims matter: names and factor levels do not change the numbers.
  void read_attributes(Variable& variable) {
    while (accept(",")) {
      const std::string_view attribute = name_or_text();
      expect("=");
      if (attribute == ".Dim" || attribute == "dim")
        read_dims(variable);
      else
        skip_arguments(/*stop_at_comma=*/true);
    }
    expect(")");
  }

  void read_dims(Variable& variable) {
    std::vector<double> dims;
    read_vector(dims);
    variable.dims.clear();
    double count = 1;
    for (const double dim : dims) {
      if (!is_count(dim)) fail("a dimension must be a whole number, 0 or more");
      variable.dims.push_back(static_cast<int>(dim));
      count *= dim;
    }
    if (count == static_cast<double>(variable.values.size())) return;
    variable = {.fault = fmt::format("has {} values, and dimensions that call for {}", variable.values.size(),
                                     count)};
  }

  void skip_arguments(bool stop_at_comma = false) {
    for (int depth = 0;;) {
      const char c = peek();
      if (position_ == text_.size()) fail("expected ')'");
      if (depth == 0 && (c == ')' || (c == ',' && stop_at_comma))) return;
      depth += (c == '(') - (c == ')');
      if (is_quote(c))
        name_or_text();
      else
        ++position_;
    }
  }

  // False for a lone number.
  bool read_vector(std::vector<double>& values) {
    for (const std::string_view mode : kVectorModes) {
      if (!accept_pair(mode, "(")) continue;
      const double length = peek() == ')' ? 0 : number(0);
      values.assign(checked_length(length), 0.0);
      if (mode == "character" && !values.empty()) flawed({text_value_fault, "", 0});
      expect(")");
      return true;
    }
    if (accept("NULL")) return true;
    if (!accept_pair("c", "(")) return read_elements(values);
    if (accept(")")) return true;
    do {
      skip_label();
      read_elements(values);
    } while (accept(","));
    expect(")");
    return true;
  }

  // As in c(a = 1, `2` = 2).
  void skip_label() {
    if (!is_letter(peek()) && !is_quote(peek())) return;
    const size_t start = position_;
    name_or_text();
    if (!accept("=")) position_ = start;
  }

  size_t checked_length(double length) const {
    if (!is_count(length) || length > kLongestSequence) {
      fail(fmt::format("a sequence must have a whole length of at most {:.0f}", kLongestSequence));
    }
    return static_cast<size_t>(length);
  }

  // A number, or a range such as 1:10. True for a range.
  bool read_elements(std::vector<double>& values) {
    const double first = number(values.size());
    if (!accept(":")) {
      values.push_back(first);
      return false;
    }
    const double last = number(values.size());
    const size_t length = checked_length(std::abs(last - first) + 1);
    checked_length(static_cast<double>(values.size() + length));
    for (size_t i = 0; i < length; ++i)
      values.push_back(first + std::copysign(static_cast<double>(i), last - first));
    return true;
  }

  double number(size_t offset) {
    if (is_quote(peek())) return flawed({text_value_fault, name_or_text(), offset});
    const double sign = accept("-") ? -1 : 1;
    accept("+");
    const size_t start = position_;
    std::string_view spelling = word();
    if (spelling.ends_with('L') || spelling.ends_with('l')) spelling.remove_suffix(1);
    if (const std::optional<double> value = parse_number(spelling)) return sign * *value;
    if (spelling == "TRUE" || spelling == "T") return sign;
    if (spelling == "FALSE" || spelling == "F") return 0;
    if (spelling == "NA" || spelling.starts_with("NA_")) return flawed({missing_value_fault, "NA", offset});
    position_ = start;
    fail("expected a number, c(...) or structure(...), since R code in a data file is not run");
  }

  double flawed(const Flaw& flaw) {
    if (!flaw_.describe) flaw_ = flaw;
    return NAN;
  }

  std::string_view text_;
  const std::string& file_;
  size_t position_ = 0;
  Flaw flaw_;
};

}  // namespace

Variables read_dump_variables(std::string_view text, const std::string& file) {
  return Reader(text, file).variables();
}

}  // namespace stanpede::io
