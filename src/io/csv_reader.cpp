#include "io/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <istream>
#include <utility>

#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace stanpede::io {
namespace {

std::string_view unquote(std::string_view field) {
  field = trim_spaces(field);
  const bool quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return quoted ? field.substr(1, field.size() - 2) : field;
}

std::vector<std::string> split_header(std::string_view line) {
  std::vector<std::string> names;
  for (size_t start = 0; start <= line.size();) {
    const size_t end = std::min(line.find(',', start), line.size());
    names.emplace_back(unquote(line.substr(start, end - start)));
    start = end + 1;
  }
  return names;
}

// A comment of the form "# key = value (Default)".
void take_setting(std::string_view comment, ChainFacts& facts) {
  const size_t equals = comment.find('=');
  if (equals == std::string_view::npos) return;
  const std::string_view value = trim_spaces(comment.substr(equals + 1));
  facts.settings[std::string(trim_spaces(comment.substr(0, equals)))] =
      value.substr(0, value.find_first_of(" ,\""));
}

// The rows before the draws: saved warm-up, or the mean of a variational approximation.
size_t leading_rows(const ChainFacts& facts) {
  if (facts.text("method") == "variational") return 1;
  const bool saved = facts.text("save_warmup") == "true" || facts.text("save_warmup") == "1";
  if (!saved || facts.text("algorithm") == "fixed_param") return 0;
  const size_t thin = facts.count("thin").value_or(1);
  return (facts.count("num_warmup").value_or(0) + thin - 1) / thin;
}

}  // namespace

CsvReader::CsvReader(const std::string& path) {
  facts_.name = path;
  const std::unique_ptr<std::istream> file = open_text_file(path);
  std::vector<std::string> names;
  std::string line;
  int64_t offset = file->tellg();
  for (int64_t number = 1; std::getline(*file, line); ++number, offset += std::ssize(line) + 1) {
    const std::string_view content = trim_spaces(line);
    if (content.starts_with('#') || content.starts_with("\"#")) {
      if (names.empty()) take_setting(content.substr(content.find('#') + 1), facts_);
    } else if (content.find_first_not_of(',') == std::string_view::npos) {
      continue;
    } else if (names.empty()) {
      names = split_header(content);
      if (parse_number(names.front()) || content.find_first_of(";\t{") != std::string_view::npos) {
        throw InputError(
            fmt::format("{}:{}: expected the names of Stan CSV's columns, with commas between, but found {}",
                        path, number, quote_briefly(content)));
      }
    } else if (const size_t fields = std::count(line.begin(), line.end(), ',') + 1;
               file->eof() && (fields < names.size() || content.ends_with(','))) {
      break;
    } else if (fields != names.size()) {
      throw InputError(fmt::format("{}:{}: this row has {} values, but there are {} columns", path, number,
                                   fields, names.size()));
    } else {
      rows_.push_back({offset, number});
    }
  }
  if (file->bad()) throw InputError(fmt::format("cannot read '{}' to its end", path));
  if (names.empty()) throw InputError(path + ": this is not Stan CSV: it has no line of column names");
  rows_.erase(rows_.begin(),
              rows_.begin() + static_cast<ptrdiff_t>(std::min(leading_rows(facts_), rows_.size())));
  facts_.columns = std::make_shared<std::vector<std::string>>(std::move(names));
  facts_.draws = static_cast<int>(rows_.size());
}

void CsvReader::read_columns(std::span<const std::span<double>> columns) {
  const std::unique_ptr<std::istream> file = open_text_file(facts_.name);
  std::streambuf& bytes = *file->rdbuf();
  std::string field;
  int64_t offset = -1;
  for (size_t draw = 0; draw < columns.front().size(); ++draw) {
    Row& row = rows_.at(draw);
    if (row.next_field != offset) bytes.pubseekpos(row.next_field, std::ios::in);
    for (size_t column = 0; column < columns.size(); ++column) {
      field.clear();
      for (int c = bytes.sbumpc(); c != ',' && c != '\n' && c != EOF; c = bytes.sbumpc())
        field += static_cast<char>(c);
      row.next_field += std::ssize(field) + 1;
      const std::string_view text = unquote(field);
      const std::optional<double> value = text == "NA" ? NAN : parse_number(text);
      if (!value) {
        throw InputError(fmt::format("{}:{}: the column {} has {}, which is not a number", facts_.name,
                                     row.line, quote_briefly((*facts_.columns)[next_column_ + column]),
                                     quote_briefly(text)));
      }
      columns[column][draw] = *value;
    }
    offset = row.next_field;
  }
  next_column_ += columns.size();
}

std::string display_name(std::string_view column) {
  std::string name;
  bool in_brackets = false;
  for (size_t i = 0; i < column.size(); ++i) {
    const char c = column[i];
    if (c == '.' && i + 1 < column.size() && column[i + 1] >= '0' && column[i + 1] <= '9') {
      name += std::exchange(in_brackets, true) ? ',' : '[';
    } else if (c == '.' || c == ':') {
      name += std::exchange(in_brackets, false) ? "]." : ".";
    } else {
      name += static_cast<unsigned char>(c) < ' ' ? '?' : c;  // a terminal would obey a control character
    }
  }
  return in_brackets ? name + ']' : name;
}

std::string_view variable_name(std::string_view column) {
  return column.substr(0, column.find_first_of(".:"));
}

}  // namespace stanpede::io
