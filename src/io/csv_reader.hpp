// Reads one chain's Stan CSV a few columns at a time, so that the file need not fit in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stanpede::io {

// Every fault is an InputError that names the file and the line.
class CsvReader {
 public:
  // Finds the draws, which leave out saved warm-up, and a last row that was cut short.
  explicit CsvReader(std::string path);

  const std::string& path() const { return path_; }
  const std::vector<std::string>& columns() const { return columns_; }
  int draws() const { return static_cast<int>(rows_.size()); }
  std::optional<int> max_depth() const { return max_depth_; }
  std::optional<int> start_group() const { return start_group_; }

  // Fills each span with the first draws of the next column. The spans are equally long.
  void read_columns(std::span<const std::span<double>> columns);

 private:
  struct Row {
    int64_t next_field;  // its offset in the file
    int64_t line;
  };

  std::string path_;
  std::vector<std::string> columns_;
  std::vector<Row> rows_;
  size_t next_column_ = 0;
  std::optional<int> max_depth_;
  std::optional<int> start_group_;
};

// "theta[1,2]" for the column "theta.1.2", and "x.2[1].real" for "x:2.1.real".
std::string display_name(std::string_view column);

// "theta" for the column "theta.1.2".
std::string_view variable_name(std::string_view column);

}  // namespace stanpede::io
