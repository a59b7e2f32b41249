#include "cmdstan/csv_sink.hpp"

#include "support/files.hpp"

namespace stanpede::cmdstan {

CsvSink::CsvSink(const Run& run, std::vector<std::string> paths, Role role)
    : run_(run), paths_(std::move(paths)), role_(role) {}

void CsvSink::begin(const fitting::Layout& layout) {
  const std::string comments = run_.head_comments();
  for (const std::string& path : paths_) {
    if (!is_folder(path)) remove_file(path);
    writers_.emplace_back(path, comments, layout.columns, run_.digits()).write_comments(first_comments_);
  }
  if (role_ == Role::Main) run_.write_config(paths_.front());
}

void CsvSink::take_row(const fitting::Row& row) { writers_[row.chain].write_row(row.values); }

void CsvSink::finish(std::span<const fitting::Timing>) {
  for (io::CsvWriter& writer : writers_) writer.flush();
}

void CsvSink::write_comments(std::string_view comments, int chain) {
  if (writers_.empty()) {
    first_comments_ += comments;
  } else {
    writers_[chain].write_comments(comments);
    writers_[chain].flush();
  }
}

}  // namespace stanpede::cmdstan
