// Reads one chain's Stan CSV a few columns at a time, so that the file need not fit in memory.
#pragma once

#include <cstdint>

#include "io/chain_reader.hpp"

namespace stanpede::io {

// Takes commas, semicolons or tabs between values. Every fault is an InputError that names the file and the
// line.
class CsvReader : public ChainReader {
 public:
  // Finds the draws, which leave out a last row that may have been cut short.
  explicit CsvReader(const std::string& path, LeadingRows leading = LeadingRows::Skip, int stride = 1);

  void read_columns(std::span<const std::span<double>> columns) override;
  void scan_column(size_t column, const std::function<void(double)>& take) const override;

 private:
  struct Row {
    int64_t next_field;  // its offset in the file
    int64_t end;
    uint32_t line;
    char separator;
  };

  // Shows each draw with its line, and gives the file's facts, but for its count of draws.
  ChainFacts scan(const std::function<void(const Row& row, std::string_view line)>& take) const;
  double read_field(std::string_view field, const Row& row, size_t column) const;

  LeadingRows leading_;
  std::vector<Row> rows_;
  size_t next_column_ = 0;
};

// "theta[1,2]" for the column "theta.1.2", and "x.2[1].real" for "x:2.1.real".
std::string display_name(std::string_view column);

// "theta" for the column "theta.1.2", or "theta[1,2]".
std::string_view variable_name(std::string_view column);

}  // namespace stanpede::io
