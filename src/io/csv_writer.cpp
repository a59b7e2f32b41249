#include "io/csv_writer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace stanpede::io {
namespace {

constexpr size_t kFlushBytes = 1 << 16;
constexpr double kFlushSeconds = 1;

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
      fmt::format_to(std::back_inserter(pending_), "{:.{}g}", row[i], digits_);
    }
  }
  pending_ += '\n';
  row_ends_.push_back(written_ + pending_.size());
  if (pending_.size() >= kFlushBytes || since_flush_.seconds() >= kFlushSeconds) flush();
}

void CsvWriter::cut(int rows, std::string_view comments) {
  flush();
  written_ = row_ends_.at(rows - 1);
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
