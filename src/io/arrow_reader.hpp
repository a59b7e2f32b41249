// Reads the files of ArrowWriter.
#pragma once

#include <cstdint>

#include "io/chain_reader.hpp"
#include "io/file_window.hpp"

namespace stanpede::io {

class ArrowReader : public ChainReader {
 public:
  // It finds the batches without the footer, which a run that was killed as it wrote may lack.
  explicit ArrowReader(const std::string& path, LeadingRows leading = LeadingRows::Skip, int stride = 1);

  void read_columns(std::span<const std::span<double>> columns) override;
  void scan_column(size_t column, const std::function<void(double)>& take) const override;

  // Where a batch's draws lie in the file.
  struct Batch {
    int64_t first_value;
    int64_t column_bytes;  // from one column to the next
    int64_t rows;
  };

  const std::vector<Batch>& batches() const { return batches_; }

 private:
  const char* view_values(FileWindow& file, const Batch& batch, int64_t column, int64_t rows,
                          int64_t ahead) const;

  std::vector<Batch> batches_;
  int64_t next_column_ = 0;
};

// By its first bytes, whatever its name.
bool is_arrow_file(const std::string& path);

}  // namespace stanpede::io
