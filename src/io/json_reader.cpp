#include "io/json_reader.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <cmath>

#include "io/text.hpp"
#include "platform/raw_memory.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

namespace json = simdjson::ondemand;

constexpr size_t kDeepestNesting = 100;
constexpr int kUnknown = -1;

// What has been seen under one name. A tuple's member gathers its values from every tuple of the array around
// it, and its dims leave that array's out.
struct Node {
  Variable variable;
  int rank = kUnknown;  // the depth at which numbers or tuples stand
  size_t visits = 0;
  size_t tuples = 0;
  std::map<std::string, Node> members;

  void blame(std::string fault) {
    if (variable.fault.empty()) variable.fault = std::move(fault);
  }
};

void flatten(Node& node, const std::string& name, const Variable& around, Variables& variables) {
  Variable& variable = node.variable;
  variable.dims.insert(variable.dims.begin(), around.dims.begin(), around.dims.end());
  if (!around.fault.empty()) variable.fault = around.fault;
  if (node.tuples > 0 && !variable.values.empty()) node.blame("mixes numbers with objects");
  for (auto& [key, member] : node.members) flatten(member, name + "." + key, variable, variables);
  if (node.tuples > 0) node.blame("is a JSON object, which stands for a tuple");
  variables.insert_or_assign(name, std::move(variable));
}

class Reader {
 public:
  Reader(std::string text, const std::string& file) : text_(std::move(text)), file_(file) {
    text_.reserve(text_.size() + simdjson::SIMDJSON_PADDING);
    const simdjson::error_code fault =
        parser_.iterate(text_.data(), text_.size(), text_.capacity()).get(document_);
    if (fault == simdjson::MEMALLOC) throw std::bad_alloc();
    if (fault == simdjson::CAPACITY) throw InputError(file + ": a JSON file can hold at most 4 GB");
    if (fault) throw InputError(fmt::format("{}: not valid JSON: {}", file, simdjson::error_message(fault)));
  }

  Variables variables() {
    require_brackets('{', '}', "an object of variables, such as {\"N\": 2, \"y\": [0, 1]}");
    Variables variables;
    for (auto entry : checked(document_.get_object())) {
      json::field field = checked(entry);
      const std::string name(checked(field.unescaped_key()));
      Node node;
      if (variables.contains(name)) node.blame("is given twice");
      read(field.value(), node, 0);
      // No Stan name has a dot, and such a key must not pass for a tuple's member.
      if (name.find('.') == std::string::npos) {
        flatten(node, name, {}, variables);
      } else {
        variables[kStrayMark + name] = {};
      }
    }
    require_end();
    return variables;
  }

  Variable array() {
    require_brackets('[', ']', "an array");
    Node node;
    read_array(checked(document_.get_array()), node, 0);
    require_end();
    if (node.tuples > 0) node.blame("holds an object");
    return std::move(node.variable);
  }

 private:
  [[noreturn]] void fail_at(const char* position, std::string_view message) const {
    fail_syntax(file_, text_, position - text_.data(), fmt::format("not valid JSON: {}", message));
  }

  template <typename T>
  T checked(simdjson::simdjson_result<T> result) {
    if (!result.error()) return std::move(result).value_unsafe();
    const char* position = text_.data() + text_.size();
    if (auto location = document_.current_location(); !location.error()) position = location.value_unsafe();
    fail_at(position, "a comma, colon, quote or bracket is missing or out of place");
  }

  void require_brackets(char opening, char closing, std::string_view what) const {
    const std::string_view content = trim_spaces(text_);
    if (!content.starts_with(opening)) fail_at(content.data(), fmt::format("expected {}", what));
    if (!content.ends_with(closing)) {
      fail_at(&content.back(), fmt::format("the file should end with '{}', and may be cut short", closing));
    }
  }

  void require_end() {
    auto location = document_.current_location();
    if (!location.error()) fail_at(location.value_unsafe(), "more text follows the closing bracket");
  }

  void read(json::value value, Node& node, int depth) {
    const std::string_view token = value.raw_json_token();
    if (token.empty()) fail_at(token.data(), "expected a value");
    const bool nests = token.front() == '[' || token.front() == '{';
    if (nests && place_.size() + open_tuples_ >= kDeepestNesting) {
      return node.blame(fmt::format("is nested more than {} deep", kDeepestNesting));
    }
    if (token.front() == '[') return read_array(checked(value.get_array()), node, depth);
    if (node.rank == kUnknown && depth == std::ssize(node.variable.dims)) node.rank = depth;
    if (node.rank != depth) blame_uneven_depth(node);
    if (nests) return read_tuple(checked(value.get_object()), node);
    std::vector<double>& values = node.variable.values;
    if (values.size() == values.capacity()) reserve_huge_pages(values, 2 * values.size());
    values.push_back(scalar(trim_spaces(token), node));
  }

  void read_array(json::array array, Node& node, int depth) {
    std::vector<int>& dims = node.variable.dims;
    if (node.rank != kUnknown && depth >= node.rank) blame_uneven_depth(node);
    if (depth == std::ssize(dims)) dims.push_back(kUnknown);
    place_.push_back(0);
    for (auto element : array) {
      read(checked(element), node, depth + 1);
      ++place_.back();
    }
    const int length = place_.back();
    place_.pop_back();
    if (dims[depth] == kUnknown) dims[depth] = length;
    if (dims[depth] != length && node.variable.fault.empty()) {
      node.blame(fmt::format("is ragged: the array{} has length {}, and those before it have length {}",
                             describe_place(place_), length, dims[depth]));
    }
  }

  void read_tuple(json::object object, Node& node) {
    ++node.tuples;
    ++open_tuples_;
    size_t count = 0;
    bool alike = true;
    for (auto entry : object) {
      json::field field = checked(entry);
      Node& member = node.members[std::string(checked(field.unescaped_key()))];
      alike &= ++member.visits == node.tuples;
      ++count;
      read(field.value(), member, 0);
    }
    --open_tuples_;
    if ((!alike || count != node.members.size()) && node.variable.fault.empty()) {
      node.blame(fmt::format("has a tuple{} that lacks, adds or repeats a member", describe_place(place_)));
    }
  }

  void blame_uneven_depth(Node& node) const {
    if (!node.variable.fault.empty()) return;
    node.blame(
        fmt::format("is ragged: the element{} is not nested as deep as the others", describe_place(place_)));
  }

  // simdjson only finds the token. Its own numbers exclude the bare NaN and Infinity that Python writes, and
  // version 3.0 misreads a fraction of over 19 digits that begins with "0.".
  double scalar(std::string_view token, Node& node) const {
    if (const std::optional<double> number = parse_number(token)) return *number;
    if (token == "true" || token == "false") return token == "true" ? 1 : 0;
    const bool quoted = token.size() >= 2 && token.front() == '"' && token.back() == '"';
    const std::string_view word = quoted ? token.substr(1, token.size() - 2) : token;
    const bool missing = word == "NA" || token == "null";
    if (!quoted && !missing) fail_at(token.data(), "expected a number, an array or an object");
    if (const std::optional<double> number = parse_number(word); number && !std::isfinite(*number))
      return *number;
    if (node.variable.fault.empty()) {
      const std::string place = describe_place(place_);
      node.blame(missing ? missing_value_fault(word, place) : text_value_fault(word, place));
    }
    return NAN;
  }

  std::string text_;
  const std::string& file_;
  json::parser parser_;
  json::document document_;
  std::vector<int> place_;  // the index in each open array
  size_t open_tuples_ = 0;
};

}  // namespace

Variables read_json_variables(std::string text, const std::string& file) {
  return Reader(std::move(text), file).variables();
}

Variable read_json_array(std::string text, const std::string& file) {
  return Reader(std::move(text), file).array();
}

}  // namespace stanpede::io
