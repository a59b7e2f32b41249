#include "io/csv_writer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <istream>

#include "io/file_window.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

constexpr size_t kFlushBytes = 1 << 16;
constexpr double kFlushSeconds = 1;

struct Extent {
  int64_t start = 0;
  int64_t end = 0;
};

// Where a file's first rows lie.
Extent find_rows(const std::string& path, int rows) {
  const std::unique_ptr<std::istream> file = open_text_file(path);
  Extent extent{.end = file->tellg()};
  std::string line;
  for (int row = -1; row < rows; extent.end += std::ssize(line) + 1) {  // the names come first
    if (!std::getline(*file, line) || file->eof())
      throw InputError(fmt::format("'{}' has lost some of its first {} rows", path, rows));
    if (!line.starts_with('#') && !trim_spaces(line).empty() && row++ == 0) extent.start = extent.end;
  }
  return extent;
}

}  // namespace

CsvWriter::CsvWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
                     int digits)
    : path_(std::move(path)), digits_(digits) {
  std::string head(comments);
  for (size_t i = 0; i < columns.size(); ++i) head += (i > 0 ? "," : "") + columns[i];
  create_new_file(path_, head += '\n');
  written_ = head.size();
}

void CsvWriter::write_comments(std::string_view comments) { pending_ += comments; }

void CsvWriter::write_row(std::span<const double> row) {
  for (size_t i = 0; i < row.size(); ++i) {
    if (i > 0) pending_ += ',';
    if (digits_ == 0 || !std::isfinite(row[i])) {
      append_number(pending_, row[i]);
    } else {
      append_rounded(pending_, row[i], digits_);
    }
  }
  pending_ += '\n';
  ++rows_;
  rows_end_ = written_ + pending_.size();
  if (pending_.size() >= kFlushBytes || since_flush_.seconds() >= kFlushSeconds) flush();
}

void CsvWriter::copy_rows(const std::string& from, int rows) {
  flush();
  const auto [start, end] = find_rows(from, rows);
  FileWindow(from).append_to(path_, start, end - start);
  rows_ = rows;
  rows_end_ = written_ += end - start;
}

void CsvWriter::cut(int rows, std::string_view comments) {
  flush();
  if (rows < rows_) rows_end_ = find_rows(path_, rows).end;
  rows_ = rows;
  written_ = rows_end_;
  truncate_file(path_, written_);
  overwrite_part_of_file(path_, 0, comments);
}

// After a write that failed halfway, the file is cut back to whole rows.
void CsvWriter::flush() {
  try {
    append_to_file(path_, pending_);
  } catch (const InputError&) {
    if (path_exists(path_)) truncate_file(path_, written_);
    throw;
  }
  written_ += pending_.size();
  pending_.clear();
  since_flush_ = {};
}

}  // namespace stanpede::io
