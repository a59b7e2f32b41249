#include "io/arrow_writer.hpp"

#include <arrow_generated.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <new>
#include <optional>

#include "io/arrow_compression.hpp"
#include "io/arrow_reader.hpp"
#include "io/file_window.hpp"
#include "platform/files.hpp"
#include "platform/safe_files.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;

// A batch's head is as large as 6 rows. So a slow chain's last batch is written anew until it has enough.
constexpr int64_t kFewestRows = 8;
constexpr int64_t kEnoughRows = 32;
constexpr int64_t kMostRows = arrow::kFrameValues;
constexpr size_t kPieceValues = 1 << 16;
constexpr int64_t kBlockValues = 1 << 19;  // that are converted at once

// The size of the CSV is only an estimate, so this aims below it.
constexpr double kShareOfCsv = 0.9;

// The pause between flushes that only the clock asks for: a second, or so many times the last one's cost.
constexpr double kPauseRatio = 20;

template <typename Plain>
void append_bytes(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string aligned(std::string_view bytes) {
  return std::string(bytes).append(-bytes.size() % arrow::kAlignment, '\0');
}

template <typename Root>
std::string finished(Builder& builder, flatbuffers::Offset<Root> root) {
  builder.Finish(root);
  return aligned({reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()});
}

template <typename Content>
std::string prefixed_message(Builder& builder, flatbuffers::Offset<Content> content, int64_t body_bytes) {
  const std::string message =
      finished(builder, arrow::CreateMessage(builder, arrow::MetadataVersion::V5,
                                             arrow::MessageHeaderTraits<Content>::enum_value, content.Union(),
                                             body_bytes));
  std::string bytes;
  append_bytes(bytes, arrow::MessagePrefix{.bytes = static_cast<int32_t>(message.size())});
  return bytes + message;
}

auto build_key_value(Builder& builder, std::string_view key, std::string_view value) {
  const auto key_text = builder.CreateString(key.data(), key.size());
  return arrow::CreateKeyValue(builder, key_text, builder.CreateString(std::string(value)));
}

auto build_metadata(Builder& builder, std::string_view version, std::string_view comments) {
  return builder.CreateVector(std::vector{build_key_value(builder, arrow::kFormatKey, version),
                                          build_key_value(builder, arrow::kCommentsKey, comments)});
}

auto build_schema(Builder& builder, const std::vector<std::string>& names, ArrowLayout layout,
                  std::string_view version, std::string_view comments) {
  const auto type = arrow::CreateFloatingPoint(builder, arrow::Precision::DOUBLE).Union();
  std::vector<flatbuffers::Offset<arrow::Field>> columns;
  const auto no_children = builder.CreateVector(columns);
  const auto build_column = [&](const std::string& name) {
    return arrow::CreateField(builder, builder.CreateString(name), /*nullable=*/true,
                              arrow::Type::FloatingPoint, type,
                              /*dictionary=*/0, no_children);
  };
  const auto build_list = [&](const ArrowField& field) {
    const std::vector items = {build_column("item")};
    const std::vector dims = {
        build_key_value(builder, arrow::kDimsKey, fmt::format("{}", fmt::join(field.dims, ".")))};
    const auto list = arrow::CreateFixedSizeList(builder, static_cast<int32_t>(field.width)).Union();
    return arrow::CreateFieldDirect(builder, field.name.c_str(), /*nullable=*/true,
                                    arrow::Type::FixedSizeList, list,
                                    /*dictionary=*/0, &items, &dims);
  };
  for (const ArrowField& field : arrow_fields(names, layout))
    columns.push_back(field.is_list() ? build_list(field) : build_column(field.name));
  const auto metadata = build_metadata(builder, version, comments);
  return arrow::CreateSchema(builder, arrow::Endianness::Little, builder.CreateVector(columns), metadata);
}

int64_t rows_in_batch(size_t buffer_bytes, size_t columns) {
  return std::clamp(static_cast<int64_t>(buffer_bytes / sizeof(double) / std::max<size_t>(columns, 1)),
                    kFewestRows, kMostRows);
}

// A list's values go row after row.
std::vector<double> by_rows(std::span<const double> by_columns, size_t rows) {
  const size_t width = by_columns.size() / rows;
  std::vector<double> values(by_columns.size());
  for (size_t column = 0; column < width; ++column) {
    for (size_t row = 0; row < rows; ++row) values[row * width + column] = by_columns[column * rows + row];
  }
  return values;
}

}  // namespace

ArrowWriter::ArrowWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
                         size_t buffer_bytes, ArrowLayout layout)
    : ArrowWriter(std::move(path), comments, columns, rows_in_batch(buffer_bytes, columns.size()), layout,
                  ArrowCompression::None) {
  pending_.reserve(batch_rows_ * columns.size());
}

ArrowWriter::ArrowWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
                         int64_t batch_rows, ArrowLayout layout, ArrowCompression compression)
    : path_(std::move(path)),
      columns_(columns),
      layout_(layout),
      compression_(compression),
      batch_rows_(batch_rows),
      first_comments_(comments) {
  if (columns.empty()) throw InputError("there are no columns to write to '" + path_ + "'");
  const std::string bytes = start();
  start_bytes_ = std::ssize(bytes);
  create_new_file(path_, bytes + footer());
}

void ArrowWriter::write_comments(std::string_view comments) { later_comments_ += comments; }

void ArrowWriter::write_row(std::span<const double> row) {
  comments_before_rows_ = later_comments_.size();
  csv_size_.take_row(row);
  pending_.insert(pending_.end(), row.begin(), row.end());
  if (pending_rows() >= batch_rows_) {
    flush();
  } else if (since_flush_.seconds() >= std::max(1.0, kPauseRatio * flush_seconds_)) {
    write_batch(kEnoughRows);
  }
}

void ArrowWriter::flush() { write_batch(0); }

void ArrowWriter::copy_rows(const std::string& from, int rows) {
  const ArrowReader reader(from, LeadingRows::Keep);
  comments_before_rows_ = later_comments_.size();
  if (reader.fields() == fields() &&
      std::ranges::none_of(reader.batches(), &ArrowReader::Batch::is_compressed)) {
    copy_batches(reader, rows);
  } else {
    convert_rows(reader, rows);
  }
  std::vector<double> last_row(columns_.size());
  reader.read_block(rows - 1, 1, 0, last_row);
  csv_size_.take_row(last_row);
}

void ArrowWriter::copy_batches(const ArrowReader& reader, int64_t rows) {
  truncate_file(path_, start_bytes_);
  FileWindow file(reader.facts().name);
  for (size_t next = 0; rows > 0; ++next) {
    const ArrowReader::Batch& found = reader.batches().at(next);
    Batch batch{.offset = end_of_batches(),
                .body_bytes = found.column_bytes * std::ssize(columns_),
                .rows = std::min(found.rows, rows)};
    append_head(batch);
    file.append_to(path_, found.first_value, batch.body_bytes);
    batches_.push_back(batch);
    rows -= batch.rows;
  }
  flush();
}

// Columns are read a few at a time, so their batches can be long. A list is held whole.
void ArrowWriter::convert_rows(const ArrowReader& reader, int64_t rows) {
  const int64_t most = layout_ == ArrowLayout::Columns
                           ? kMostRows
                           : std::clamp(kBlockValues / std::ssize(columns_), batch_rows_, kMostRows);
  truncate_file(path_, start_bytes_);
  for (int64_t first = 0; first < rows; first += most)
    convert_batch(reader, first, std::min(most, rows - first));
  flush();
}

// The head comes first, but only the body tells where the buffers lie. So it is written twice.
void ArrowWriter::convert_batch(const ArrowReader& reader, int64_t first_row, int64_t rows) {
  Batch batch{.offset = end_of_batches(), .body_bytes = rows * row_bytes(), .rows = rows};
  append_head(batch);
  batch.body_bytes = 0;
  std::optional<arrow::Compressor> compressor;
  if (compression_ == ArrowCompression::Zstd) compressor.emplace();
  std::vector<arrow::ByteRange> buffers;
  std::vector<double> block;
  std::string bytes;
  const auto add_buffer = [&](std::span<const double> values) {
    const int64_t start = std::ssize(bytes);
    if (compressor) {
      compressor->append_buffer(bytes, values);
    } else {
      bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    }
    buffers.push_back({batch.body_bytes + start, std::ssize(bytes) - start});
    bytes.append(-bytes.size() % arrow::kAlignment, '\0');
  };
  const std::vector<ArrowField> all = fields();
  for (auto field = all.begin(); field != all.end(); bytes.clear()) {
    const int64_t first = field->first_column;
    const auto end = std::find_if(field + 1, all.end(), [&](const ArrowField& later) {
      return (later.end_column() - first) * rows > kBlockValues;
    });
    block.resize((end[-1].end_column() - first) * rows);
    reader.read_block(first_row, rows, first, block);
    for (; field != end; ++field) {
      const std::span values =
          std::span(block).subspan((field->first_column - first) * rows, field->width * rows);
      field->is_list() ? add_buffer(by_rows(values, rows)) : add_buffer(values);
    }
    append_to_file(path_, bytes);
    batch.body_bytes += std::ssize(bytes);
  }
  overwrite_part_of_file(path_, batch.offset, head_of(batch, buffers));
  batches_.push_back(batch);
}

void ArrowWriter::compact() {
  if (batches_.empty()) return;
  pending_ = std::vector<double>();
  double csv_bytes = 0;
  for (const std::string& name : columns_) csv_bytes += static_cast<double>(name.size() + 1);
  for (const Batch& batch : batches_)
    csv_bytes += static_cast<double>(batch.rows * std::ssize(columns_)) * csv_size_.bytes_per_value();
  const double goal =
      kShareOfCsv * csv_bytes + static_cast<double>(first_comments_.size() + later_comments_.size());
  const auto size = static_cast<double>(FileWindow(path_).size());
  const bool is_wide = columns_.size() > kMostNarrowColumns;
  if (size <= goal || (!is_wide && csv_size_.bytes_per_value() >= sizeof(double))) return;
  const ArrowReader reader(path_, LeadingRows::Keep);
  const bool columns_may_do = static_cast<double>(std::ssize(columns_) * kLeastFieldBytes) < goal;
  if (columns_may_do && replace_by_compressed(reader, ArrowLayout::Columns, is_wide ? goal : size)) return;
  if (is_wide) replace_by_compressed(reader, ArrowLayout::Lists, size);
}

// False if the copy is too large, or there is no room to make it. The file is then as it was.
bool ArrowWriter::replace_by_compressed(const ArrowReader& reader, ArrowLayout layout,
                                        double most_bytes) const {
  const std::string draft = path_ + ".draft";
  try {
    remove_file(draft);
    ArrowWriter copy(draft, first_comments_, columns_, batch_rows_, layout, ArrowCompression::Zstd);
    copy.write_comments(later_comments_);
    copy.convert_rows(reader, reader.draws());
    if (static_cast<double>(FileWindow(draft).size()) <= most_bytes) {
      sync_file(draft);  // a checkpoint counts on these rows
      rename_file(draft, path_);
      return true;
    }
  } catch (const InputError&) {      // NOLINT(bugprone-empty-catch)
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
  remove_file(draft);
  return false;
}

void ArrowWriter::cut(int rows, std::string_view comments) {
  flush();
  size_t last = 0;
  for (; rows > batches_.at(last).rows; ++last) rows -= static_cast<int>(batches_[last].rows);
  batches_.resize(last + 1);
  batches_.back().rows = rows;
  first_comments_ = comments;
  later_comments_.resize(comments_before_rows_);
  overwrite_part_of_file(path_, 0, start());
  overwrite_part_of_file(path_, batches_.back().offset,
                         head_of(batches_.back(), plain_buffers(batches_.back())));
  flush();
}

// The pending rows go to the file. If they are fewer than `least_rows`, the next batch reblocks them there.
void ArrowWriter::write_batch(int64_t least_rows) {
  const Stopwatch cost;
  const int64_t offset = end_of_batches();
  const int64_t rows = pending_rows();
  try {
    truncate_file(path_, offset);
    if (rows > 0) {
      Batch batch{.offset = offset, .body_bytes = rows * row_bytes(), .rows = rows};
      append_head(batch);
      append_body();
      batches_.push_back(batch);
    }
    append_to_file(path_, footer());
  } catch (const InputError&) {  // a full disk must not cost the earlier batches their footer
    if (end_of_batches() > offset) batches_.pop_back();
    truncate_file(path_, offset);
    append_to_file(path_, footer());
    throw;
  }
  if (rows >= least_rows) {
    pending_.clear();
  } else {
    batches_.pop_back();
  }
  flush_seconds_ = cost.seconds();
  since_flush_ = {};
}

void ArrowWriter::append_head(Batch& batch) const {
  const std::string head = head_of(batch, plain_buffers(batch));
  batch.head_bytes = static_cast<int32_t>(head.size());
  append_to_file(path_, head);
}

// In pieces, since fresh memory for all of it would cost more than the writing.
void ArrowWriter::append_body() const {
  const size_t width = columns_.size();
  const size_t rows = pending_rows();
  std::vector<double> piece;
  const auto append_piece = [&] {
    append_to_file(path_, {reinterpret_cast<const char*>(piece.data()), piece.size() * sizeof(double)});
    piece.clear();
  };
  for (const ArrowField& field : fields()) {
    for (size_t row = 0; row < rows; ++row) {
      const double* const values = &pending_[row * width + field.first_column];
      for (int64_t element = 0; element < field.width; ++element) piece.push_back(values[element]);
      if (piece.size() >= kPieceValues) append_piece();
    }
  }
  append_piece();
}

int64_t ArrowWriter::end_of_batches() const {
  if (batches_.empty()) return start_bytes_;
  return batches_.back().offset + batches_.back().head_bytes + batches_.back().body_bytes;
}

std::string ArrowWriter::start() const {
  Builder builder;
  return aligned(arrow::kSignature) +
         prefixed_message(builder, build_schema(builder, columns_, layout_, format(), first_comments_), 0);
}

std::string_view ArrowWriter::format() const {
  return layout_ == ArrowLayout::Columns && compression_ == ArrowCompression::None ? arrow::kPlainFormat
                                                                                   : arrow::kCompactFormat;
}

std::vector<arrow::ByteRange> ArrowWriter::plain_buffers(const Batch& batch) const {
  const int64_t column_bytes = batch.body_bytes / std::ssize(columns_);
  std::vector<arrow::ByteRange> buffers;
  for (const ArrowField& field : fields())
    buffers.push_back(
        {field.first_column * column_bytes, batch.rows * field.width * int64_t{sizeof(double)}});
  return buffers;
}

std::string ArrowWriter::head_of(const Batch& batch, std::span<const arrow::ByteRange> buffers) const {
  std::vector<arrow::FieldNode> nodes;
  std::vector<arrow::Buffer> with_bitmaps;
  auto values = buffers.begin();
  for (const ArrowField& field : fields()) {
    const auto [offset, bytes] = *values++;
    if (field.is_list()) {
      nodes.emplace_back(batch.rows, 0);
      with_bitmaps.emplace_back(offset, 0);
    }
    nodes.emplace_back(batch.rows * field.width, 0);
    with_bitmaps.emplace_back(offset, 0);
    with_bitmaps.emplace_back(offset, bytes);
  }
  Builder builder;
  flatbuffers::Offset<arrow::BodyCompression> compression;
  if (compression_ == ArrowCompression::Zstd)
    compression = arrow::CreateBodyCompression(builder, arrow::CompressionType::ZSTD);
  return prefixed_message(
      builder, arrow::CreateRecordBatchDirect(builder, batch.rows, &nodes, &with_bitmaps, compression),
      batch.body_bytes);
}

std::string ArrowWriter::footer() const {
  std::vector<arrow::Block> blocks;
  blocks.reserve(batches_.size());
  for (const Batch& batch : batches_) blocks.emplace_back(batch.offset, batch.head_bytes, batch.body_bytes);
  Builder builder;
  const auto schema = build_schema(builder, columns_, layout_, format(), first_comments_);
  const auto no_dictionaries = builder.CreateVectorOfStructs(std::vector<arrow::Block>());
  const auto batches = builder.CreateVectorOfStructs(blocks);
  const std::string footer =
      finished(builder, arrow::CreateFooter(builder, arrow::MetadataVersion::V5, schema, no_dictionaries,
                                            batches, build_metadata(builder, format(), later_comments_)));
  std::string bytes;
  append_bytes(bytes, arrow::MessagePrefix());
  append_bytes(bytes += footer, static_cast<int32_t>(footer.size()));
  return bytes.append(arrow::kSignature);
}

}  // namespace stanpede::io
