// Reads the files of ArrowWriter.
#pragma once

#include <cstdint>

#include "io/arrow_fields.hpp"
#include "io/arrow_format.hpp"
#include "io/chain_reader.hpp"

namespace stanpede::io {

class ArrowReader : public ChainReader {
 public:
  // It finds the batches without the footer, which a run that was killed as it wrote may lack.
  explicit ArrowReader(const std::string& path, LeadingRows leading = LeadingRows::Skip, int stride = 1);

  void read_columns(std::span<const std::span<double>> columns) override;
  void scan_column(size_t column, const std::function<void(double)>& take) const override;

  // Fills `values` with so many rows of each column from `first_column` on, one column after another. It
  // ignores the stride.
  void read_block(int64_t first_row, int64_t rows, int64_t first_column, std::span<double> values) const;

  // Where a batch's draws lie in the file.
  struct Batch {
    int64_t first_value;
    int64_t column_bytes;  // from one column to the next
    int64_t rows;
    int64_t skipped_rows = 0;  // before those
    // In place of the first two, if it is compressed.
    std::vector<arrow::ByteRange> frames;
    std::vector<size_t> first_frames;  // of each field

    bool is_compressed() const { return !first_frames.empty(); }
  };

  const std::vector<Batch>& batches() const { return batches_; }
  std::vector<ArrowField> fields() const;

 private:
  struct List {
    ArrowField field;
    int64_t index;  // among all fields

    int64_t end_column() const { return field.end_column(); }
  };
  class Values;

  // Gives take(column, row, value) some rows of some columns. Its rows count from `first_row`.
  void visit(int64_t first_row, int64_t rows, int64_t first, int64_t end, const auto& take) const;
  void visit_batch(Values& values, const Batch& batch, int64_t first_row, int64_t rows, int64_t first,
                   int64_t end, const auto& take) const;

  std::vector<List> lists_;  // the other fields are many, and have a column each
  std::vector<Batch> batches_;
  int64_t next_column_ = 0;
};

// By its first bytes, whatever its name.
bool is_arrow_file(const std::string& path);

}  // namespace stanpede::io
