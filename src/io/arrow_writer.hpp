// One chain's rows as an Arrow IPC file (Feather, version 2), with a column of doubles for each of Stan
// CSV's, or a list of them for each variable.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/arrow_fields.hpp"
#include "io/arrow_format.hpp"
#include "io/chain_writer.hpp"
#include "io/csv_size.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::io {

class ArrowReader;

enum class ArrowCompression : bool { None, Zstd };

// Each flush ends with a footer, so that the file is complete between any two. Rows are appended without
// compression, since a slow chain's batches are too short for it.
class ArrowWriter : public ChainWriter {
 public:
  // Makes a new file, and refuses to replace one. `columns` must outlive this. It holds rows up to about
  // `buffer_bytes`.
  ArrowWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
              size_t buffer_bytes, ArrowLayout layout = ArrowLayout::Columns);

  void write_comments(std::string_view comments) override;
  void write_row(std::span<const double> row) override;
  void flush() override;
  void copy_rows(const std::string& from, int rows) override;
  void cut(int rows, std::string_view comments) override;
  // If CSV would be smaller, this compresses the file, and makes lists if that is not enough.
  void compact() override;

 private:
  ArrowWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
              int64_t batch_rows, ArrowLayout layout, ArrowCompression compression);

  struct Batch {
    int64_t offset;
    int32_t head_bytes;
    int64_t body_bytes;
    int64_t rows;  // fewer, after a cut
  };

  int64_t pending_rows() const { return std::ssize(pending_) / std::ssize(columns_); }
  int64_t row_bytes() const { return std::ssize(columns_) * int64_t{sizeof(double)}; }
  int64_t end_of_batches() const;
  std::vector<ArrowField> fields() const { return arrow_fields(columns_, layout_); }
  std::string start() const;
  std::string_view format() const;
  std::vector<arrow::ByteRange> plain_buffers(const Batch& batch) const;
  // `buffers` says where each field's values lie in the body.
  std::string head_of(const Batch& batch, std::span<const arrow::ByteRange> buffers) const;
  std::string footer() const;
  void append_head(Batch& batch) const;
  void append_body() const;
  void write_batch(int64_t least_rows);
  void copy_batches(const ArrowReader& reader, int64_t rows);
  void convert_rows(const ArrowReader& reader, int64_t rows);
  void convert_batch(const ArrowReader& reader, int64_t first_row, int64_t rows);
  bool replace_by_compressed(const ArrowReader& reader, ArrowLayout layout, double most_bytes) const;

  std::string path_;
  const std::vector<std::string>& columns_;
  ArrowLayout layout_;
  ArrowCompression compression_;
  int64_t batch_rows_;
  std::string first_comments_;
  std::string later_comments_;
  size_t comments_before_rows_ = 0;  // the bytes of the later ones that a cut leaves
  int64_t start_bytes_ = 0;
  std::vector<Batch> batches_;
  std::vector<double> pending_;  // row after row
  CsvSize csv_size_;
  Stopwatch since_flush_;
  double flush_seconds_ = 0;
};

}  // namespace stanpede::io
