#include "frontends/cmdstan/csv_sink.hpp"

#include <fmt/core.h>

#include "fitting/output/folder_sink.hpp"
#include "frontends/cmdstan/console.hpp"
#include "platform/files.hpp"
#include "platform/launchers.hpp"
#include "platform/names.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {

CsvSink::CsvSink(const Run& run, std::vector<std::string> paths, Role role)
    : run_(run), paths_(std::move(paths)), role_(role) {}

void CsvSink::lock_files() {
  constexpr size_t kMostLocks = 64;  // each keeps a file open
  for (const std::string& path : std::span(paths_).first(std::min(paths_.size(), kMostLocks))) {
    if (locks_.emplace_back(fmt::format("{}.{}.lock", folder_part(path), name_part(path))).is_held())
      continue;
    throw UsageError(fmt::format(
        "another run is writing to '{}'\nWait until it ends, or give each run an output file of its own.{}",
        path, foreign_launcher_hint()));
  }
}

void CsvSink::begin(const fitting::Layout& layout) {
  defer_stop_signals();  // so that the rows in the buffers reach the files
  if (role_ == Role::Main) lock_files();
  constexpr int kBytesBesideDigits = 3;  // a sign, a point and a comma
  if (const std::optional<std::string> size = fitting::size_note(layout, run_.digits() + kBytesBesideDigits))
    print_line("Warning: " + *size);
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
