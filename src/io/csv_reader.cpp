#include "io/csv_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <istream>
#include <map>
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

// The comments of the form "# key = value (Default)".
class Settings {
 public:
  void take(std::string_view comment) {
    const size_t equals = comment.find('=');
    if (equals == std::string_view::npos) return;
    const std::string_view value = trim_spaces(comment.substr(equals + 1));
    values_[std::string(trim_spaces(comment.substr(0, equals)))] =
        value.substr(0, value.find_first_of(" ,\""));
  }

  std::string_view text(const std::string& key) const {
    const auto entry = values_.find(key);
    return entry == values_.end() ? std::string_view() : entry->second;
  }

  std::optional<int> count(const std::string& key) const {
    const std::optional<double> value = parse_number(text(key));
    return value >= 1 && value <= INT_MAX ? std::optional(static_cast<int>(*value)) : std::nullopt;
  }

  // The rows before the draws: saved warm-up, or the mean of a variational approximation.
  size_t leading_rows() const {
    if (text("method") == "variational") return 1;
    const bool saved = text("save_warmup") == "true" || text("save_warmup") == "1";
    if (!saved || text("algorithm") == "fixed_param") return 0;
    const size_t thin = count("thin").value_or(1);
    return (count("num_warmup").value_or(0) + thin - 1) / thin;
  }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace

CsvReader::CsvReader(std::string path) : path_(std::move(path)) {
  const std::unique_ptr<std::istream> file = open_text_file(path_);
  Settings settings;
  std::string line;
  int64_t offset = file->tellg();
  for (int64_t number = 1; std::getline(*file, line); ++number, offset += std::ssize(line) + 1) {
    const std::string_view content = trim_spaces(line);
    if (content.starts_with('#') || content.starts_with("\"#")) {
      if (columns_.empty()) settings.take(content.substr(content.find('#') + 1));
    } else if (content.find_first_not_of(',') == std::string_view::npos) {
      continue;
    } else if (columns_.empty()) {
      columns_ = split_header(content);
      if (parse_number(columns_.front()) || content.find_first_of(";\t{") != std::string_view::npos) {
        throw InputError(
            fmt::format("{}:{}: expected the names of Stan CSV's columns, with commas between, but found {}",
                        path_, number, quote_briefly(content)));
      }
    } else if (const size_t fields = std::count(line.begin(), line.end(), ',') + 1;
               file->eof() && (fields < columns_.size() || content.ends_with(','))) {
      break;
    } else if (fields != columns_.size()) {
      throw InputError(fmt::format("{}:{}: this row has {} values, but there are {} columns", path_, number,
                                   fields, columns_.size()));
    } else {
      rows_.push_back({offset, number});
    }
  }
  if (file->bad()) throw InputError(fmt::format("cannot read '{}' to its end", path_));
  if (columns_.empty()) throw InputError(path_ + ": this is not Stan CSV: it has no line of column names");
  rows_.erase(rows_.begin(),
              rows_.begin() + static_cast<ptrdiff_t>(std::min(settings.leading_rows(), rows_.size())));
  start_group_ = settings.count("stanpede_start_group");
  max_depth_ = settings.count("max_depth");
}

void CsvReader::read_columns(std::span<const std::span<double>> columns) {
  const std::unique_ptr<std::istream> file = open_text_file(path_);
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
        throw InputError(fmt::format("{}:{}: the column {} has {}, which is not a number", path_, row.line,
                                     quote_briefly(columns_[next_column_ + column]), quote_briefly(text)));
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
