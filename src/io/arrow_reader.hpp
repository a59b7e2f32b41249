// Reads the files of ArrowWriter.
#pragma once

#include <cstdint>

#include "io/arrow_fields.hpp"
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
    int64_t skipped_rows = 0;  // before those
  };

  const std::vector<Batch>& batches() const { return batches_; }
  std::vector<ArrowField> fields() const;

 private:
  // Gives take(column, row, value) the first rows of some columns of a batch.
  void read_batch(FileWindow& file, const Batch& batch, int64_t first, int64_t end, int64_t rows,
                  const auto& take) const;

  std::vector<ArrowField> lists_;  // the other fields are many, and have a column each
  std::vector<Batch> batches_;
  int64_t next_column_ = 0;
};

// By its first bytes, whatever its name.
bool is_arrow_file(const std::string& path);

}  // namespace stanpede::io
