#include "io/arrow_reader.hpp"

#include <arrow_generated.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "io/arrow_format.hpp"
#include "io/file_window.hpp"
#include "io/text.hpp"
#include "support/arithmetic.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

constexpr int64_t kValueBytes = sizeof(double);
constexpr int64_t kMostBytesAtOnce = 1 << 20;

using Properties = flatbuffers::Vector<flatbuffers::Offset<arrow::Property>>;

std::string property(const Properties* properties, std::string_view key) {
  if (!properties) return {};
  for (const arrow::Property* entry : *properties) {
    if (flatbuffers::GetString(entry->key()) == key) return flatbuffers::GetString(entry->value());
  }
  return {};
}

// Walks a file's messages. What it gives lasts until it is next asked.
class Messages {
 public:
  explicit Messages(const std::string& path) : path_(path), file_(path) {}

  // Null at the end, or where the file is cut short.
  const arrow::Message* next() {
    const auto frame = plain_at<arrow::Frame>(end_);
    const int64_t start = end_ + int64_t{sizeof frame};
    if (frame.bytes == 0 || start + frame.bytes > file_.size()) return nullptr;
    const auto* message = frame.marker == -1 ? table_at<arrow::Message>(start, frame.bytes) : nullptr;
    if (!message || message->body_bytes() < 0) fail_damaged();
    body_ = start + frame.bytes;
    if (message->body_bytes() > file_.size() - body_) return nullptr;
    end_ = body_ + message->body_bytes();
    return message;
  }

  int64_t body() const { return body_; }

  const arrow::Footer* footer() {
    const int64_t end = file_.size() - std::ssize(arrow::kSignature) - int64_t{sizeof(int32_t)};
    if (end < end_ ||
        file_.view(end + int64_t{sizeof(int32_t)}, std::ssize(arrow::kSignature)) != arrow::kSignature)
      return nullptr;
    const auto bytes = plain_at<int32_t>(end);
    return bytes <= end ? table_at<arrow::Footer>(end - bytes, bytes) : nullptr;
  }

  [[noreturn]] void fail_damaged() const { throw InputError(path_ + ": this Arrow file is damaged"); }

  [[noreturn]] void fail_foreign(const std::string& fault) const {
    throw InputError(fmt::format(
        "{}: {}\nDraws are read from Arrow files of doubles, without nulls or compression.", path_, fault));
  }

 private:
  template <typename Plain>
  Plain plain_at(int64_t offset) {
    Plain value{};
    const std::string_view bytes = file_.view(offset, sizeof value);
    if (bytes.size() == sizeof value) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  template <typename Table>
  const Table* table_at(int64_t offset, int32_t size) {
    if (size <= 0 || size >= FLATBUFFERS_MAX_BUFFER_SIZE) return nullptr;
    const std::string_view bytes = file_.view(offset, size);
    aligned_.assign(bytes.begin(), bytes.end());
    flatbuffers::Verifier verifier(aligned_.data(), aligned_.size(), /*max_depth=*/64, /*max_tables=*/size);
    return verifier.VerifyBuffer<Table>(nullptr) ? flatbuffers::GetRoot<Table>(aligned_.data()) : nullptr;
  }

  const std::string& path_;
  FileWindow file_;
  std::vector<uint8_t> aligned_;
  int64_t body_ = 0;
  int64_t end_ = arrow::kAlignment;
};

void read_schema(Messages& messages, ChainFacts& facts) {
  const arrow::Message* message = messages.next();
  const arrow::Schema* schema = message ? message->content_as_Schema() : nullptr;
  if (!schema || !schema->columns() || schema->columns()->size() == 0) messages.fail_damaged();
  if (const std::string version = property(schema->properties(), arrow::kFormatKey);
      !version.empty() && version != arrow::kFormatVersion) {
    throw InputError(fmt::format("{}: this file has format {}, which only a later stanpede reads", facts.name,
                                 quote_briefly(version)));
  }
  if (schema->byte_order() != arrow::ByteOrder::Little) messages.fail_foreign("its numbers are big-endian");
  std::vector<std::string> names;
  for (const arrow::Column* column : *schema->columns()) {
    names.push_back(flatbuffers::GetString(column->name()));
    const arrow::Real* type = column->type_as_Real();
    if (!type || type->width() != arrow::Width::Bits64 || column->dictionary()) {
      messages.fail_foreign(fmt::format("the column {} does not hold doubles", quote_briefly(names.back())));
    }
  }
  facts.columns = std::make_shared<std::vector<std::string>>(std::move(names));
  facts.take_comments(property(schema->properties(), arrow::kCommentsKey));
}

// The columns must be evenly spaced, so that no place need be kept for each.
ArrowReader::Batch read_batch(const Messages& messages, const arrow::Message& message, size_t columns) {
  const arrow::Batch* batch = message.content_as_Batch();
  if (!batch || !batch->counts() || !batch->extents() || batch->counts()->size() != columns ||
      batch->extents()->size() != 2 * columns) {
    messages.fail_damaged();
  }
  if (batch->compression()) messages.fail_foreign("it is compressed");
  const int64_t body = message.body_bytes();
  const int64_t spacing = body / static_cast<int64_t>(columns);
  if (batch->rows() < 0 || batch->rows() > spacing / kValueBytes) messages.fail_damaged();
  for (uint32_t column = 0; column < columns; ++column) {
    if (batch->counts()->Get(column)->nulls() != 0) messages.fail_foreign("it has nulls");
    if (batch->extents()->Get(2 * column + 1)->offset() != column * spacing)
      messages.fail_foreign("its columns are unevenly spaced");
  }
  return {messages.body(), spacing, batch->rows()};
}

double value_at(const char* values, int64_t row) {
  double value = 0;
  std::memcpy(&value, values + row * kValueBytes, sizeof value);
  return value;
}

}  // namespace

ArrowReader::ArrowReader(const std::string& path, LeadingRows leading, int stride) {
  facts_.name = path;
  facts_.stride = stride;
  Messages messages(path);
  read_schema(messages, facts_);
  int64_t to_skip = leading == LeadingRows::Skip ? facts_.leading_rows() : 0;
  while (const arrow::Message* message = messages.next()) {
    Batch batch = read_batch(messages, *message, columns().size());
    const int64_t skipped = std::min(to_skip, batch.rows);
    to_skip -= skipped;
    batch.rows -= skipped;
    batch.first_value += skipped * kValueBytes;
    if (batch.rows > INT_MAX - facts_.draws) messages.fail_foreign("it has too many rows");
    facts_.draws += static_cast<int>(batch.rows);
    if (batch.rows > 0) batches_.push_back(batch);
  }
  facts_.passed_over = facts_.draws - static_cast<int>(divide_up(facts_.draws, stride));
  facts_.draws -= facts_.passed_over;
  if (const arrow::Footer* footer = messages.footer()) {
    facts_.take_comments(property(footer->properties(), arrow::kCommentsKey));
  }
}

void ArrowReader::read_columns(std::span<const std::span<double>> columns) {
  FileWindow file(facts_.name);
  const int64_t stride = facts_.stride;
  const int64_t wanted = std::ssize(columns.front()) * stride;
  int64_t done = 0;
  for (const Batch& batch : batches_) {
    const int64_t rows = std::min(batch.rows, wanted - done);
    if (rows == 0) break;
    for (int64_t column = 0; column < std::ssize(columns); ++column) {
      const int64_t ahead = std::min((std::ssize(columns) - column) * batch.column_bytes, kMostBytesAtOnce);
      const char* values = view_values(file, batch, next_column_ + column, rows, ahead);
      for (int64_t draw = divide_up(done, stride); draw * stride < done + rows; ++draw)
        columns[column][draw] = value_at(values, draw * stride - done);
    }
    done += rows;
  }
  next_column_ += std::ssize(columns);
}

void ArrowReader::scan_column(size_t column, const std::function<void(double)>& take) const {
  FileWindow file(facts_.name);
  for (const Batch& batch : batches_) {
    const char* values = view_values(file, batch, static_cast<int64_t>(column), batch.rows, 0);
    for (int64_t row = 0; row < batch.rows; ++row) take(value_at(values, row));
  }
}

const char* ArrowReader::view_values(FileWindow& file, const Batch& batch, int64_t column, int64_t rows,
                                     int64_t ahead) const {
  const std::string_view bytes =
      file.view(batch.first_value + column * batch.column_bytes, rows * kValueBytes, ahead);
  if (std::ssize(bytes) < rows * kValueBytes)
    throw InputError(fmt::format("'{}' changed as it was read", facts_.name));
  return bytes.data();
}

bool is_arrow_file(const std::string& path) {
  return FileWindow(path).view(0, std::ssize(arrow::kSignature)) == arrow::kSignature;
}

}  // namespace stanpede::io
