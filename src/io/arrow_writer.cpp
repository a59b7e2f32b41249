#include "io/arrow_writer.hpp"

#include <arrow_generated.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/arrow_format.hpp"
#include "io/arrow_reader.hpp"
#include "io/file_window.hpp"
#include "platform/files.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;

// A batch's head is as large as 6 rows. So a slow chain's last batch is written anew until it has enough.
constexpr int64_t kFewestRows = 8;
constexpr int64_t kEnoughRows = 32;
constexpr int64_t kMostRows = 4096;
constexpr size_t kPieceValues = 1 << 16;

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
std::string framed_message(Builder& builder, flatbuffers::Offset<Content> content, int64_t body_bytes) {
  const std::string message = finished(
      builder, arrow::CreateMessage(builder, arrow::Version::V5, arrow::ContentTraits<Content>::enum_value,
                                    content.Union(), body_bytes));
  std::string bytes;
  append_bytes(bytes, arrow::Frame{.bytes = static_cast<int32_t>(message.size())});
  return bytes + message;
}

auto build_property(Builder& builder, std::string_view key, std::string_view value) {
  const auto key_text = builder.CreateString(key.data(), key.size());
  return arrow::CreateProperty(builder, key_text, builder.CreateString(std::string(value)));
}

auto build_properties(Builder& builder, ArrowLayout layout, std::string_view comments) {
  const std::string_view version =
      layout == ArrowLayout::Lists ? arrow::kFormatWithLists : arrow::kFormatOfColumns;
  return builder.CreateVector(std::vector{build_property(builder, arrow::kFormatKey, version),
                                          build_property(builder, arrow::kCommentsKey, comments)});
}

auto build_schema(Builder& builder, const std::vector<std::string>& names, ArrowLayout layout,
                  std::string_view comments) {
  const auto type = arrow::CreateReal(builder, arrow::Width::Bits64).Union();
  std::vector<flatbuffers::Offset<arrow::Column>> columns;
  const auto no_children = builder.CreateVector(columns);
  const auto build_column = [&](const std::string& name) {
    return arrow::CreateColumn(builder, builder.CreateString(name), /*nullable=*/true, arrow::Type::Real,
                               type,
                               /*dictionary=*/0, no_children);
  };
  const auto build_list = [&](const ArrowField& field) {
    const std::vector items = {build_column("item")};
    const std::vector dims = {
        build_property(builder, arrow::kDimsKey, fmt::format("{}", fmt::join(field.dims, ".")))};
    const auto list = arrow::CreateFixedList(builder, static_cast<int32_t>(field.width)).Union();
    return arrow::CreateColumnDirect(builder, field.name.c_str(), /*nullable=*/true, arrow::Type::FixedList,
                                     list,
                                     /*dictionary=*/0, &items, &dims);
  };
  for (const ArrowField& field : arrow_fields(names, layout))
    columns.push_back(field.is_list() ? build_list(field) : build_column(field.name));
  const auto properties = build_properties(builder, layout, comments);
  return arrow::CreateSchema(builder, arrow::ByteOrder::Little, builder.CreateVector(columns), properties);
}

// One of two layouts that differ has lists, so the rows are few enough to hold.
void copy_by_rows(ArrowReader& reader, int rows, ChainWriter& writer) {
  std::vector<std::vector<double>> columns(reader.columns().size(), std::vector<double>(rows));
  reader.read_columns(std::vector<std::span<double>>(columns.begin(), columns.end()));
  std::vector<double> values(columns.size());
  for (int row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns.size(); ++column) values[column] = columns[column][row];
    writer.write_row(values);
  }
  writer.flush();
}

}  // namespace

ArrowWriter::ArrowWriter(std::string path, std::string_view comments, const std::vector<std::string>& columns,
                         size_t buffer_bytes, ArrowLayout layout)
    : path_(std::move(path)), columns_(columns), layout_(layout), first_comments_(comments) {
  if (columns.empty()) throw InputError("there are no columns to write to '" + path_ + "'");
  batch_rows_ = std::clamp(static_cast<int64_t>(buffer_bytes / sizeof(double) / columns.size()), kFewestRows,
                           kMostRows);
  pending_.reserve(batch_rows_ * columns.size());
  const std::string bytes = start();
  start_bytes_ = std::ssize(bytes);
  create_new_file(path_, bytes + footer());
}

void ArrowWriter::write_comments(std::string_view comments) { later_comments_ += comments; }

void ArrowWriter::write_row(std::span<const double> row) {
  comments_before_rows_ = later_comments_.size();
  pending_.insert(pending_.end(), row.begin(), row.end());
  if (pending_rows() >= batch_rows_) {
    flush();
  } else if (since_flush_.seconds() >= std::max(1.0, kPauseRatio * flush_seconds_)) {
    write_batch(kEnoughRows);
  }
}

void ArrowWriter::flush() { write_batch(0); }

void ArrowWriter::copy_rows(const std::string& from, int rows) {
  ArrowReader reader(from, LeadingRows::Keep);
  if (reader.fields() != fields()) return copy_by_rows(reader, rows, *this);
  comments_before_rows_ = later_comments_.size();
  truncate_file(path_, start_bytes_);
  FileWindow file(from);
  for (size_t next = 0; rows > 0; ++next) {
    const ArrowReader::Batch& found = reader.batches().at(next);
    Batch batch{.offset = end_of_batches(),
                .body_rows = found.column_bytes / int64_t{sizeof(double)},
                .rows = std::min<int64_t>(found.rows, rows)};
    append_head(batch);
    file.append_to(path_, found.first_value, body_bytes(batch));
    batches_.push_back(batch);
    rows -= static_cast<int>(batch.rows);
  }
  flush();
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
  overwrite_part_of_file(path_, batches_.back().offset, head_of(batches_.back()));
  flush();
}

// The pending rows go to the file. If they are fewer than `least_rows`, the next batch replaces them there.
void ArrowWriter::write_batch(int64_t least_rows) {
  const Stopwatch cost;
  const int64_t offset = end_of_batches();
  const int64_t rows = pending_rows();
  try {
    truncate_file(path_, offset);
    if (rows > 0) {
      Batch batch{.offset = offset, .body_rows = rows, .rows = rows};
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
  const std::string head = head_of(batch);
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

int64_t ArrowWriter::body_bytes(const Batch& batch) const {
  return batch.body_rows * std::ssize(columns_) * int64_t{sizeof(double)};
}

int64_t ArrowWriter::end_of_batches() const {
  if (batches_.empty()) return start_bytes_;
  return batches_.back().offset + batches_.back().head_bytes + body_bytes(batches_.back());
}

std::string ArrowWriter::start() const {
  Builder builder;
  return aligned(arrow::kSignature) +
         framed_message(builder, build_schema(builder, columns_, layout_, first_comments_), 0);
}

std::string ArrowWriter::head_of(const Batch& batch) const {
  constexpr int64_t kValueBytes = sizeof(double);
  std::vector<arrow::Count> counts;
  std::vector<arrow::Extent> extents;
  for (const ArrowField& field : fields()) {
    const int64_t offset = field.first_column * batch.body_rows * kValueBytes;
    if (field.is_list()) {
      counts.emplace_back(batch.rows, 0);
      extents.emplace_back(offset, 0);
    }
    counts.emplace_back(batch.rows * field.width, 0);
    extents.emplace_back(offset, 0);
    extents.emplace_back(offset, batch.rows * field.width * kValueBytes);
  }
  Builder builder;
  return framed_message(builder, arrow::CreateBatchDirect(builder, batch.rows, &counts, &extents),
                        body_bytes(batch));
}

std::string ArrowWriter::footer() const {
  std::vector<arrow::Place> places;
  places.reserve(batches_.size());
  for (const Batch& batch : batches_) places.emplace_back(batch.offset, batch.head_bytes, body_bytes(batch));
  Builder builder;
  const auto schema = build_schema(builder, columns_, layout_, first_comments_);
  const auto no_dictionaries = builder.CreateVectorOfStructs(std::vector<arrow::Place>());
  const auto batches = builder.CreateVectorOfStructs(places);
  const std::string footer =
      finished(builder, arrow::CreateFooter(builder, arrow::Version::V5, schema, no_dictionaries, batches,
                                            build_properties(builder, layout_, later_comments_)));
  std::string bytes;
  append_bytes(bytes, arrow::Frame());
  append_bytes(bytes += footer, static_cast<int32_t>(footer.size()));
  return bytes.append(arrow::kSignature);
}

}  // namespace stanpede::io
