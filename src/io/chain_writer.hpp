// One chain's rows, on their way to a file. run_record.hpp makes the comments.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stanpede::io {

// Whole rows reach the file about once a second, so that a killed run leaves its draws behind.
class ChainWriter {
 public:
  virtual ~ChainWriter() = default;

  // Whole lines, each with its "#".
  virtual void write_comments(std::string_view comments) = 0;
  virtual void write_row(std::span<const double> row) = 0;
  virtual void flush() = 0;

  // Takes as its first rows those of a file with the same format and columns, which has at least so many.
  virtual void copy_rows(const std::string& from, int rows) = 0;

  // Drops all after the first `rows` rows, of which there is at least one. `comments` replaces the first
  // ones, and is as long.
  virtual void cut(int rows, std::string_view comments) = 0;

  // May replace the flushed file by a smaller one with the same rows. Nothing is written after this.
  virtual void compact() {}
};

}  // namespace stanpede::io
