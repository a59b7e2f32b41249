// One chain's rows in Stan CSV.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/chain_writer.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::io {

class CsvWriter : public ChainWriter {
 public:
  // Makes a new file, and refuses to replace one. With `digits` of 0, numbers read back exactly.
  CsvWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
            int digits = 0);

  void write_comments(std::string_view comments) override;
  void write_row(std::span<const double> row) override;
  void flush() override;
  void copy_rows(const std::string& from, int rows) override;
  void cut(int rows, std::string_view comments) override;

 private:
  std::string path_;
  int digits_;
  std::string pending_;
  uint64_t written_ = 0;
  int rows_ = 0;
  uint64_t rows_end_ = 0;
  Stopwatch since_flush_;
};

}  // namespace stanpede::io
