#include "library/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>

namespace stanpede::library_tables {
namespace {

using Rewrite = std::function<std::string(const std::string&)>;

std::string text_if_any(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

bool is_word_part(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The end of the name or number at `start`. A minus sign that touches a number is part of it.
size_t token_end(const std::string& text, size_t start) {
  size_t end = start + (text[start] == '-' ? 1 : 0);
  const bool is_number = std::isdigit(static_cast<unsigned char>(text[end])) != 0;
  while (
      is_word_part(text[end]) ||
      (is_number && (text[end] == '.' || (text[end - 1] == 'e' && (text[end] == '-' || text[end] == '+'))))) {
    ++end;
  }
  return end;
}

std::string rewrite_tokens(const std::string& text, const Rewrite& rewrite) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const bool is_signed = text[at] == '-' && (std::isdigit(static_cast<unsigned char>(text[at + 1])) != 0 ||
                                               text.substr(at, token_end(text, at) - at) == "-inf");
    const size_t end = is_signed || is_word_part(text[at]) ? token_end(text, at) : at + 1;
    result += rewrite(text.substr(at, end - at));
    at = end;
  }
  return result;
}

// Replaces each `mark(...)`, given what lies between its brackets.
std::string rewrite_marked(std::string text, const std::string& mark, const Rewrite& rewrite) {
  for (size_t start = 0; (start = text.find(mark + "(", start)) != std::string::npos;) {
    const size_t inside = start + mark.size() + 1;
    size_t end = inside;
    for (int depth = 1; depth > 0; ++end) depth += text.at(end) == '(' ? 1 : text[end] == ')' ? -1 : 0;
    text.replace(start, end - start, rewrite(text.substr(inside, end - 1 - inside)));
  }
  return text;
}

std::string every_choice(const std::string& text) {
  const auto count = std::ranges::count(words_of(text), "either");
  if (count == 0) return text;
  std::string array;
  for (int choice = 0; choice < 1 << count; ++choice) {
    auto bit = count;
    array += (choice == 0 ? "{" : ", ") + rewrite_marked(text, "either", [&](const std::string& part) {
               return (choice >> --bit) % 2 == 1 ? part : "data(" + part + ")";
             });
  }
  return array + "}";
}

// Each line with those that continue it, by its number.
std::map<int, std::string> entries_of(const std::string& path) {
  std::map<int, std::string> entries;
  std::ifstream file(path);
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (line.starts_with(' ')) {
      entries.rbegin()->second += line;
    } else if (!line.empty() && !line.starts_with('#')) {
      entries[number] = line;
    }
  }
  return entries;
}

std::vector<std::string> split(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool agree(const std::vector<std::string>& wanted, const std::vector<double>& got, double tolerance) {
  if (wanted.size() != got.size()) return false;
  double largest = 0;
  for (const std::string& word : wanted) {
    const double size = std::abs(std::strtod(word.c_str(), nullptr));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  const double least = 1e-3 * (largest > 0 ? largest : 1);
  return std::ranges::equal(wanted, got, [&](const std::string& word, double x) {
    const double figure = std::strtod(word.c_str(), nullptr);
    if (word == "?" || x == figure || (std::isnan(x) && std::isnan(figure))) return true;
    return std::isfinite(figure) && std::abs(x - figure) <= tolerance * std::max(std::abs(figure), least);
  });
}

}  // namespace

std::vector<std::string> table_names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator("tables")) {
    if (file.path().extension() == ".txt") names.push_back(file.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

Table read_table(const std::string& name) {
  const std::string path = "tables/" + name + ".txt";
  Table table{text_if_any("tables/common.stan") + text_if_any("tables/" + name + ".stan")};
  std::map<std::string, std::string> texts;
  const auto expanded = [&](const std::string& text) {
    return rewrite_tokens(text,
                          [&](const std::string& word) { return texts.contains(word) ? texts[word] : word; });
  };
  double tolerance = 1e-10;
  int highest_order = 3;
  for (const auto& [number, line] : entries_of(path)) {
    if (line.starts_with("within ")) {
      tolerance = std::stod(line.substr(line.find(' ')));
    } else if (line.starts_with("checked to order ")) {
      highest_order = std::stoi(line.substr(line.rfind(' ')));
    } else if (line.starts_with("let ")) {
      texts[words_of(line)[1]] = expanded(line.substr(line.find('=') + 1));
    } else if (!line.starts_with("from ")) {
      const size_t arrow = std::min(line.find("->"), line.size());
      const size_t outcome = std::min(line.find_first_not_of(' ', arrow + 2), line.size());
      table.rows.push_back({path + ":" + std::to_string(number), expanded(line.substr(0, arrow)),
                            expanded(line.substr(outcome)), tolerance, highest_order});
    }
  }
  return table;
}

Call call_of(const Row& row) {
  static constexpr char kHiddenPoint = '@';
  const std::string hidden = rewrite_marked(every_choice(row.expression), "data", [](std::string part) {
    std::ranges::replace(part, '.', kHiddenPoint);
    return part;
  });
  Call call;
  call.code = rewrite_tokens(hidden, [&](const std::string& token) {
    const bool has_point = token.size() > 1 && token.find('.') != std::string::npos;
    if (!has_point && token != "inf" && token != "-inf" && token != "nan") return token;
    call.point.push_back(std::strtod(token.c_str(), nullptr));
    return "p[" + std::to_string(call.point.size()) + "]";
  });
  std::ranges::replace(call.code, kHiddenPoint, '.');
  return call;
}

std::vector<std::string> figures_of(const Row& row, int order) {
  std::istringstream lists(row.outcome);
  std::string list;
  for (int k = 0; k <= order; ++k) {
    if (!std::getline(lists, list, ';')) return {};
  }
  return split(list);
}

bool matches(const Row& row, int order, const std::vector<double>& got) {
  return agree(figures_of(row, order), got, row.tolerance);
}

std::string shown(const std::vector<double>& figures) {
  std::string text;
  for (const double x : figures) text += fmt::format(" {:.12g}", x);
  return text;
}

std::string mismatch(const Row& row, const std::vector<double>& values, const std::vector<double>& gradient) {
  const bool is_right = row.outcome != "rejects" && row.outcome != "fails" && matches(row, 0, values) &&
                        (row.outcome.find(';') == std::string::npos || matches(row, 1, gradient));
  return is_right ? "" : shown(values) + " ;" + shown(gradient);
}

std::vector<std::string> words_of(const std::string& text) {
  std::vector<std::string> words;
  rewrite_tokens(text, [&](const std::string& token) {
    if (std::isalpha(static_cast<unsigned char>(token[0])) != 0) words.push_back(token);
    return token;
  });
  return words;
}

}  // namespace stanpede::library_tables
