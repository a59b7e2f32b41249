// One chain's rows as an Arrow IPC file (Feather, version 2), with a column of doubles for each of Stan
// CSV's, or a list of them for each variable.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/arrow_fields.hpp"
#include "io/chain_writer.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::io {

// Each flush ends with a footer, so that the file is complete between any two.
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

 private:
  struct Batch {
    int64_t offset;
    int32_t head_bytes;
    int64_t body_rows;
    int64_t rows;  // fewer, after a cut
  };

  int64_t pending_rows() const { return std::ssize(pending_) / std::ssize(columns_); }
  int64_t body_bytes(const Batch& batch) const;
  int64_t end_of_batches() const;
  std::vector<ArrowField> fields() const { return arrow_fields(columns_, layout_); }
  std::string start() const;
  std::string head_of(const Batch& batch) const;
  std::string footer() const;
  void append_head(Batch& batch) const;
  void append_body() const;
  void write_batch(int64_t least_rows);

  std::string path_;
  const std::vector<std::string>& columns_;
  ArrowLayout layout_;
  int64_t batch_rows_;
  std::string first_comments_;
  std::string later_comments_;
  size_t comments_before_rows_ = 0;  // the bytes of the later ones that a cut leaves
  int64_t start_bytes_ = 0;
  std::vector<Batch> batches_;
  std::vector<double> pending_;  // row after row
  Stopwatch since_flush_;
  double flush_seconds_ = 0;
};

}  // namespace stanpede::io
