#include "io/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <istream>
#include <utility>

#include "io/file_window.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"

namespace stanpede::io {
namespace {

std::string_view unquote(std::string_view field) {
  field = trim_spaces(field);
  const bool quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return quoted ? field.substr(1, field.size() - 2) : field;
}

// Spreadsheets pad short lines with separators, and some writers end every line with one.
std::string_view without_padding(std::string_view line) {
  return line.substr(0, line.find_last_not_of(" \t\r\n,;") + 1);
}

size_t count_fields(std::string_view line, char separator) { return std::ranges::count(line, separator) + 1; }

// A name such as b[1,2] has commas of its own.
char separator_of(std::string_view header) {
  if (header.find(';') != std::string_view::npos) return ';';
  return trim_spaces(header).find('\t') != std::string_view::npos &&
                 header.find(",\t") == std::string_view::npos
             ? '\t'
             : ',';
}

std::vector<std::string> split_header(std::string_view line, char separator) {
  std::vector<std::string> names;
  bool in_brackets = false;
  for (size_t start = 0, end = 0; end <= line.size(); ++end) {
    if (end == line.size() || (line[end] == separator && !in_brackets)) {
      names.emplace_back(unquote(line.substr(start, end - start)));
      start = end + 1;
    } else if (line[end] == '[' || line[end] == ']') {
      in_brackets = line[end] == '[';
    }
  }
  return names;
}

// A spreadsheet's error in the first cell, such as #N/A or #WERT!, must not hide a row. Stan's comments have
// a space after the #.
bool is_comment(std::string_view line, char separator, size_t columns) {
  line = trim_spaces(line);
  if (line.starts_with('"')) line.remove_prefix(1);
  if (!line.starts_with('#')) return false;
  return line.size() == 1 || line[1] == ' ' || count_fields(line, separator) != columns;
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
  int64_t header = 0;
  char separator = ',';
  for (int64_t number = 1; std::getline(*file, line, line_end); ++number, offset += std::ssize(line) + 1) {
    const std::string_view content = without_padding(line);
    if (content.empty()) continue;
    if (is_comment(content, separator, names.size())) {
      facts.take_comments(content);
    } else if (names.empty()) {
      header = number;
      separator = separator_of(content);
      names = split_header(content, separator);
      if (leading_ == LeadingRows::Skip) to_skip = facts.leading_rows();
      if (parse_number(names.front()) || content.find('{') != std::string_view::npos) {
        throw InputError(fmt::format("{}:{}: expected the names of Stan CSV's columns, but found {}", path,
                                     number, quote_briefly(content)));
      }
    } else if (const size_t fields = count_fields(content, separator);
               file->eof() && (fields < names.size() || (fields == names.size() && content == line))) {
      // A number that has lost its last digits, or its exponent, is still a number.
      facts.cut_line = number;
      break;
    } else if (fields != names.size()) {
      throw InputError(
          fmt::format("{}:{}: this row has {}, but line {} names {}\n"
                      "The first line without a # must name the columns, and no cell may be empty.",
                      path, number, count_of(fields, "value"), header, count_of(names.size(), "column")));
    } else if (to_skip-- <= 0) {
      take({offset, offset + std::ssize(content), static_cast<uint32_t>(number), separator}, content);
    }
  }
  if (file->bad()) throw InputError(fmt::format("cannot read '{}' to its end", path));
  if (names.empty()) throw InputError(path + ": this is not Stan CSV: it has no line of column names");
  facts.columns = std::make_shared<std::vector<std::string>>(std::move(names));
  return facts;
}

void CsvReader::scan_column(size_t column, const std::function<void(double)>& take) const {
  scan([&](const Row& row, std::string_view line) {
    for (size_t i = 0; i < column; ++i) line.remove_prefix(line.find(row.separator) + 1);
    take(read_field(line.substr(0, line.find(row.separator)), row, column));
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
      if (fault != std::errc() || length == text.size() || *stop != row.separator) {
        text = file.view(row.next_field, rest_of_row());
        length = std::min(text.find(row.separator), text.size());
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
  std::string number(text);
  // Spreadsheets take to semicolons where the comma is the decimal mark.
  if (row.separator == ';') std::ranges::replace(number, ',', '.');
  if (const std::optional<double> value = text == "NA" ? NAN : parse_number(number)) return *value;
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
  return column.substr(0, column.find_first_of(".:["));
}

}  // namespace stanpede::io
