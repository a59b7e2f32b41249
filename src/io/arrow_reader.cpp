#include "io/arrow_reader.hpp"

#include <arrow_generated.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <optional>
#include <utility>

#include "io/arrow_compression.hpp"
#include "io/file_window.hpp"
#include "io/text.hpp"
#include "support/arithmetic.hpp"
#include "support/errors.hpp"

namespace stanpede::io {
namespace {

constexpr int64_t kValueBytes = sizeof(double);
constexpr int64_t kMostBytesAtOnce = 1 << 20;

using Metadata = flatbuffers::Vector<flatbuffers::Offset<arrow::KeyValue>>;

std::string value_of(const Metadata* metadata, std::string_view key) {
  if (!metadata) return {};
  for (const arrow::KeyValue* entry : *metadata) {
    if (flatbuffers::GetString(entry->key()) == key) return flatbuffers::GetString(entry->value());
  }
  return {};
}

[[noreturn]] void fail_damaged_file(const std::string& path) {
  throw InputError(path + ": this Arrow file is damaged");
}

// Walks a file's messages. What it gives lasts until it is next asked.
class Messages {
 public:
  explicit Messages(const std::string& path) : path_(path), file_(path) {}

  // Null at the end, or where the file is cut short.
  const arrow::Message* next() {
    const auto prefix = plain_at<arrow::MessagePrefix>(end_);
    const int64_t start = end_ + int64_t{sizeof prefix};
    if (prefix.bytes == 0 || start + prefix.bytes > file_.size()) return nullptr;
    const auto* message = prefix.marker == -1 ? table_at<arrow::Message>(start, prefix.bytes) : nullptr;
    if (!message || message->body_length() < 0) fail_damaged();
    body_ = start + prefix.bytes;
    if (message->body_length() > file_.size() - body_) return nullptr;
    end_ = body_ + message->body_length();
    return message;
  }

  int64_t body() const { return body_; }
  FileWindow& file() { return file_; }

  const arrow::Footer* footer() {
    const int64_t end = file_.size() - std::ssize(arrow::kSignature) - int64_t{sizeof(int32_t)};
    if (end < end_ ||
        file_.view(end + int64_t{sizeof(int32_t)}, std::ssize(arrow::kSignature)) != arrow::kSignature)
      return nullptr;
    const auto bytes = plain_at<int32_t>(end);
    return bytes <= end ? table_at<arrow::Footer>(end - bytes, bytes) : nullptr;
  }

  [[noreturn]] void fail_damaged() const { fail_damaged_file(path_); }

  [[noreturn]] void fail_foreign(const std::string& fault) const {
    throw InputError(
        fmt::format("{}: {}\nDraws are read from stanpede's Arrow files, and from others of doubles without "
                    "nulls or compression.",
                    path_, fault));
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

bool holds_doubles(const arrow::Field& column) {
  const arrow::FloatingPoint* type = column.type_as_FloatingPoint();
  return type != nullptr && type->precision() == arrow::Precision::DOUBLE && column.dictionary() == nullptr;
}

ArrowField read_field(const Messages& messages, const arrow::Field& column, int64_t first_column) {
  ArrowField field{.name = flatbuffers::GetString(column.name()), .first_column = first_column};
  if (holds_doubles(column)) return field;
  const arrow::FixedSizeList* list = column.type_as_FixedSizeList();
  field.dims = parse_dims(value_of(column.custom_metadata(), arrow::kDimsKey));
  if (!list || !field.is_list() || !column.children() || column.children()->size() != 1 ||
      !holds_doubles(*column.children()->Get(0))) {
    messages.fail_foreign(fmt::format("the column {} does not hold doubles", quote_briefly(field.name)));
  }
  for (const int64_t size : field.dims) field.width = std::min(field.width * size, int64_t{INT_MAX} + 1);
  if (field.width != list->list_size()) messages.fail_damaged();
  return field;
}

struct Schema {
  std::vector<ArrowField> fields;
  bool may_be_compressed;  // only ours, since others' frames may have any size
};

Schema read_schema(Messages& messages, ChainFacts& facts) {
  const arrow::Message* message = messages.next();
  const arrow::Schema* schema = message ? message->header_as_Schema() : nullptr;
  if (!schema || !schema->fields() || schema->fields()->size() == 0) messages.fail_damaged();
  const std::string version = value_of(schema->custom_metadata(), arrow::kFormatKey);
  if (!version.empty() && version != arrow::kPlainFormat && version != arrow::kCompactFormat) {
    throw InputError(fmt::format("{}: this file has format {}, which only a later stanpede reads", facts.name,
                                 quote_briefly(version)));
  }
  if (schema->endianness() != arrow::Endianness::Little) messages.fail_foreign("its numbers are big-endian");
  std::vector<ArrowField> fields;
  for (const arrow::Field* column : *schema->fields())
    fields.push_back(read_field(messages, *column, fields.empty() ? 0 : fields.back().end_column()));
  facts.take_comments(value_of(schema->custom_metadata(), arrow::kCommentsKey));
  return {std::move(fields), version == arrow::kCompactFormat};
}

// Plain columns must be evenly spaced, so that no place need be kept for each.
ArrowReader::Batch find_batch(Messages& messages, const arrow::Message& message, const Schema& schema) {
  const std::vector<ArrowField>& fields = schema.fields;
  const arrow::RecordBatch* batch = message.header_as_RecordBatch();
  const size_t lists = std::ranges::count_if(fields, &ArrowField::is_list);
  if (!batch || !batch->nodes() || !batch->buffers() || batch->nodes()->size() != fields.size() + lists ||
      batch->buffers()->size() != 2 * fields.size() + lists) {
    messages.fail_damaged();
  }
  const arrow::BodyCompression* compression = batch->compression();
  if (compression && (!schema.may_be_compressed || compression->codec() != arrow::CompressionType::ZSTD))
    messages.fail_foreign("it is compressed");
  const int64_t spacing = message.body_length() / fields.back().end_column();
  if (batch->length() < 0 || batch->length() > (compression ? arrow::kFrameValues : spacing / kValueBytes))
    messages.fail_damaged();
  for (const arrow::FieldNode* node : *batch->nodes()) {
    if (node->null_count() != 0) messages.fail_foreign("it has nulls");
  }
  ArrowReader::Batch found{messages.body(), spacing, batch->length()};
  uint32_t buffers = 0;
  for (const ArrowField& field : fields) {
    buffers += field.is_list() ? 3 : 2;
    const arrow::Buffer& values = *batch->buffers()->Get(buffers - 1);
    if (!compression) {
      if (values.offset() != field.first_column * spacing)
        messages.fail_foreign("its columns are unevenly spaced");
      continue;
    }
    found.first_frames.push_back(found.frames.size());
    if (values.offset() < 0 || values.length() < 0 ||
        values.length() > message.body_length() - values.offset() ||
        !arrow::find_frames(messages.file(), {messages.body() + values.offset(), values.length()},
                            found.rows * field.width, found.frames)) {
      messages.fail_damaged();
    }
  }
  return found;
}

// Without a row, the file's size sets no bound on a list's, so its elements get no names.
std::vector<std::string> column_names(const std::vector<ArrowField>& fields, bool has_rows) {
  std::vector<std::string> names;
  for (const ArrowField& field : fields) {
    for (int64_t element = 0; element < (has_rows ? field.width : 1); ++element)
      names.push_back(field.column_name(element));
  }
  return names;
}

double value_at(const char* values, int64_t row) {
  double value = 0;
  std::memcpy(&value, values + row * kValueBytes, sizeof value);
  return value;
}

}  // namespace

// Reads runs of a field's values.
class ArrowReader::Values {
 public:
  explicit Values(const std::string& path) : path_(path), file_(path) {}

  // The bytes last until the next call. Of a plain batch, it reads at least `ahead` bytes at once.
  const char* read(const Batch& batch, int64_t field, int64_t first_column, int64_t first, int64_t count,
                   int64_t ahead) {
    if (batch.is_compressed()) {
      if (!decompressor_) decompressor_.emplace();
      plain_.resize(count);
      if (!decompressor_->read(file_, &batch.frames[batch.first_frames[field]], first, plain_))
        fail_damaged_file(path_);
      return reinterpret_cast<const char*>(plain_.data());
    }
    const std::string_view bytes =
        file_.view(batch.first_value + first_column * batch.column_bytes + first * kValueBytes,
                   count * kValueBytes, ahead);
    if (std::ssize(bytes) < count * kValueBytes)
      throw InputError(fmt::format("'{}' changed as it was read", path_));
    return bytes.data();
  }

 private:
  const std::string& path_;
  FileWindow file_;
  std::optional<arrow::Decompressor> decompressor_;
  std::vector<double> plain_;
};

ArrowReader::ArrowReader(const std::string& path, LeadingRows leading, int stride) {
  facts_.name = path;
  facts_.stride = stride;
  Messages messages(path);
  const Schema schema = read_schema(messages, facts_);
  const std::vector<ArrowField>& fields = schema.fields;
  int64_t to_skip = leading == LeadingRows::Skip ? facts_.leading_rows() : 0;
  while (const arrow::Message* message = messages.next()) {
    Batch batch = find_batch(messages, *message, schema);
    batch.skipped_rows = std::min(to_skip, batch.rows);
    to_skip -= batch.skipped_rows;
    batch.rows -= batch.skipped_rows;
    if (batch.rows > INT_MAX - facts_.draws) messages.fail_foreign("it has too many rows");
    facts_.draws += static_cast<int>(batch.rows);
    if (batch.rows > 0) batches_.push_back(std::move(batch));
  }
  facts_.columns = std::make_shared<std::vector<std::string>>(column_names(fields, !batches_.empty()));
  for (int64_t index = 0; !batches_.empty() && index < std::ssize(fields); ++index) {
    if (fields[index].is_list()) lists_.push_back({fields[index], index});
  }
  facts_.passed_over = facts_.draws - static_cast<int>(divide_up(facts_.draws, stride));
  facts_.draws -= facts_.passed_over;
  if (const arrow::Footer* footer = messages.footer()) {
    facts_.take_comments(value_of(footer->custom_metadata(), arrow::kCommentsKey));
  }
}

std::vector<ArrowField> ArrowReader::fields() const {
  return arrow_fields(columns(), lists_.empty() ? ArrowLayout::Columns : ArrowLayout::Lists);
}

void ArrowReader::visit_batch(Values& values, const Batch& batch, int64_t first_row, int64_t rows,
                              int64_t first, int64_t end, const auto& take) const {
  first_row += batch.skipped_rows;
  for (int64_t column = first; column < end;) {
    const auto list = std::ranges::upper_bound(lists_, column, {}, &List::end_column);
    if (list == lists_.end() || list->field.first_column > column) {
      const int64_t field =
          list == lists_.begin() ? column : list[-1].index + 1 + column - list[-1].end_column();
      const char* run = values.read(batch, field, column, first_row, rows,
                                    std::min((end - column) * batch.column_bytes, kMostBytesAtOnce));
      for (int64_t row = 0; row < rows; ++row) take(column, row, value_at(run, row));
      ++column;
      continue;
    }
    const ArrowField& field = list->field;
    const int64_t count = std::min(end, field.end_column()) - column;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t from = (first_row + row) * field.width + column - field.first_column;
      const char* run = values.read(batch, list->index, field.first_column, from, count, 0);
      for (int64_t k = 0; k < count; ++k) take(column + k, row, value_at(run, k));
    }
    column += count;
  }
}

void ArrowReader::visit(int64_t first_row, int64_t rows, int64_t first, int64_t end, const auto& take) const {
  Values values(facts_.name);
  int64_t done = 0;
  for (const Batch& batch : batches_) {
    if (done == rows) break;
    const int64_t skipped = std::min(first_row, batch.rows);
    const int64_t count = std::min(batch.rows - skipped, rows - done);
    first_row -= skipped;
    if (count == 0) continue;
    visit_batch(
        values, batch, skipped, count, first, end,
        [&take, done](int64_t column, int64_t row, double value) { take(column, done + row, value); });
    done += count;
  }
}

void ArrowReader::read_columns(std::span<const std::span<double>> columns) {
  const int64_t stride = facts_.stride;
  const int64_t first = std::exchange(next_column_, next_column_ + std::ssize(columns));
  visit(0, std::ssize(columns.front()) * stride, first, next_column_,
        [&](int64_t column, int64_t row, double value) {
          if (stride == 1) {
            columns[column - first][row] = value;
          } else if (row % stride == 0) {
            columns[column - first][row / stride] = value;
          }
        });
}

void ArrowReader::scan_column(size_t column, const std::function<void(double)>& take) const {
  const auto first = static_cast<int64_t>(column);
  visit(0, INT64_MAX, first, first + 1, [&](int64_t, int64_t, double value) { take(value); });
}

void ArrowReader::read_block(int64_t first_row, int64_t rows, int64_t first_column,
                             std::span<double> values) const {
  visit(first_row, rows, first_column, first_column + std::ssize(values) / rows,
        [&](int64_t column, int64_t row, double value) {
          values[(column - first_column) * rows + row] = value;
        });
}

bool is_arrow_file(const std::string& path) {
  return FileWindow(path).view(0, std::ssize(arrow::kSignature)) == arrow::kSignature;
}

}  // namespace stanpede::io
