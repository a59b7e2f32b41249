// One chain's rows in Stan CSV. run_record.hpp makes the comments.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/stopwatch.hpp"

namespace stanpede::io {

// Whole rows reach the file at least once a second, so that a killed run leaves its draws behind.
class CsvWriter {
 public:
  // Makes a new file, and refuses to replace one. With `digits` of 0, numbers read back exactly.
  CsvWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
            int digits = 0);

  // Whole lines, each with its "#".
  void write_comments(std::string_view comments);
  void write_row(std::span<const double> row);
  void flush();

  // Drops all after the first `rows` rows, of which there is at least one. `comments` replaces the first
  // ones, and is as long.
  void cut(int rows, std::string_view comments);

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int digits_;
  std::string pending_;
  uint64_t written_ = 0;
  std::vector<uint64_t> row_ends_;
  Stopwatch since_flush_;
};

}  // namespace stanpede::io
