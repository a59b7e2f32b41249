// Reads the files of ArrowWriter.
#pragma once

#include <cstdint>

#include "io/chain_reader.hpp"

namespace stanpede::io {

class ArrowReader : public ChainReader {
 public:
  // It finds the batches without the footer, which a run that was killed as it wrote may lack.
  explicit ArrowReader(const std::string& path, LeadingRows leading = LeadingRows::Skip);

  void read_columns(std::span<const std::span<double>> columns) override;

  // Where a batch's draws lie in the file.
  struct Batch {
    int64_t first_value;
    int64_t column_bytes;  // from one column to the next
    int64_t rows;
  };

  const std::vector<Batch>& batches() const { return batches_; }

 private:
  std::vector<Batch> batches_;
  int64_t next_column_ = 0;
};

// By its first bytes, whatever its name.
bool is_arrow_file(const std::string& path);

}  // namespace stanpede::io
