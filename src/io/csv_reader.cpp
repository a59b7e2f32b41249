#include "io/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <istream>
#include <utility>

#include "io/file_window.hpp"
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

size_t count_fields(std::string_view line) { return std::ranges::count(line, ',') + 1; }

std::vector<std::string> split_header(std::string_view line) {
  std::vector<std::string> names;
  for (const std::string_view name : split(line, ',')) names.emplace_back(unquote(name));
  return names;
}

// A spreadsheet's error in the first cell, such as #N/A or #WERT!, must not hide a row. Stan's comments have
// a space after the #, and one that a spreadsheet has padded ends in a comma.
bool is_comment(std::string_view line, size_t columns) {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (!line.starts_with('#')) return false;
  return line.size() == 1 || line[1] == ' ' || line.ends_with(',') || count_fields(line) != columns;
}

// Excel's "Macintosh" CSV ends its lines with a bare CR.
char line_end_of(std::istream& file) {
  const std::streampos start = file.tellg();
  int next = file.get();
  while (file && next != '\n' && next != '\r') next = file.get();
  while (next == '\r') next = file.get();
  file.clear();
  file.seekg(start);
  return next == '\n' ? '\n' : '\r';
}

// More than any number takes, as Stan writes it.
constexpr int64_t kFieldBytes = 26;

}  // namespace

CsvReader::CsvReader(const std::string& path, LeadingRows leading, int stride) : leading_(leading) {
  facts_.name = path;
  int64_t seen = 0;
  facts_ = scan([&](const Row& row, std::string_view) {
    if (seen++ % stride == 0) rows_.push_back(row);
  });
  facts_.draws = static_cast<int>(rows_.size());
  facts_.stride = stride;
  facts_.passed_over = static_cast<int>(seen - facts_.draws);
}

ChainFacts CsvReader::scan(const std::function<void(const Row& row, std::string_view line)>& take) const {
  const std::string& path = facts_.name;
  ChainFacts facts{.name = path};
  const std::unique_ptr<std::istream> file = open_text_file(path);
  std::vector<std::string> names;
  std::string line;
  const char line_end = line_end_of(*file);
  int64_t offset = file->tellg();
  int64_t to_skip = 0;
  for (int64_t number = 1; std::getline(*file, line, line_end); ++number, offset += std::ssize(line) + 1) {
    const std::string_view content = trim_spaces(line);
    if (is_comment(content, names.size())) {
      facts.take_comments(content);
    } else if (content.find_first_not_of(',') == std::string_view::npos) {
      continue;
    } else if (names.empty()) {
      names = split_header(content);
      if (leading_ == LeadingRows::Skip) to_skip = facts.leading_rows();
      if (parse_number(names.front()) || content.find_first_of(";\t{") != std::string_view::npos) {
        throw InputError(
            fmt::format("{}:{}: expected the names of Stan CSV's columns, with commas between, but found {}",
                        path, number, quote_briefly(content)));
      }
    } else if (const size_t fields = count_fields(line);
               file->eof() && (fields < names.size() || content.ends_with(','))) {
      break;
    } else if (fields != names.size()) {
      throw InputError(fmt::format("{}:{}: this row has {} values, but there are {} columns", path, number,
                                   fields, names.size()));
    } else if (to_skip-- <= 0) {
      take({offset, offset + (content.end() - std::string_view(line).begin()), number}, content);
    }
  }
  if (file->bad()) throw InputError(fmt::format("cannot read '{}' to its end", path));
  if (names.empty()) throw InputError(path + ": this is not Stan CSV: it has no line of column names");
  facts.columns = std::make_shared<std::vector<std::string>>(std::move(names));
  return facts;
}

void CsvReader::scan_column(size_t column, const std::function<void(double)>& take) const {
  scan([&](const Row& row, std::string_view line) {
    for (size_t i = 0; i < column; ++i) line.remove_prefix(line.find(',') + 1);
    take(read_field(line.substr(0, line.find(',')), row, column));
  });
}

void CsvReader::read_columns(std::span<const std::span<double>> columns) {
  FileWindow file(facts_.name);
  for (size_t draw = 0; draw < columns.front().size(); ++draw) {
    Row& row = rows_.at(draw);
    const auto rest_of_row = [&] { return std::max<int64_t>(row.end - row.next_field, 0); };
    std::string_view text =
        file.view(row.next_field, std::min(rest_of_row(), kFieldBytes * std::ssize(columns)));
    for (size_t column = 0; column < columns.size(); ++column) {
      double& value = columns[column][draw];
      const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
      size_t length = stop - text.data();
      if (fault != std::errc() || length == text.size() || *stop != ',') {
        text = file.view(row.next_field, rest_of_row());
        length = std::min(text.find(','), text.size());
        value = read_field(text.substr(0, length), row, next_column_ + column);
      }
      row.next_field += static_cast<int64_t>(length) + 1;
      text.remove_prefix(std::min(length + 1, text.size()));
    }
  }
  next_column_ += columns.size();
}

double CsvReader::read_field(std::string_view field, const Row& row, size_t column) const {
  const std::string_view text = unquote(field);
  if (const std::optional<double> value = text == "NA" ? NAN : parse_number(text)) return *value;
  throw InputError(fmt::format("{}:{}: the column {} has {}, which is not a number", facts_.name, row.line,
                               quote_briefly(columns()[column]), quote_briefly(text)));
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
