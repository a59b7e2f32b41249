#include "io/arrow_reader.hpp"

#include <arrow_generated.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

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

int64_t end_of(const ArrowField& field) { return field.first_column + field.width; }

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

bool holds_doubles(const arrow::Column& column) {
  const arrow::Real* type = column.type_as_Real();
  return type != nullptr && type->width() == arrow::Width::Bits64 && column.dictionary() == nullptr;
}

ArrowField read_field(const Messages& messages, const arrow::Column& column, int64_t first_column) {
  ArrowField field{.name = flatbuffers::GetString(column.name()), .first_column = first_column};
  if (holds_doubles(column)) return field;
  const arrow::FixedList* list = column.type_as_FixedList();
  field.dims = parse_dims(property(column.properties(), arrow::kDimsKey));
  if (!list || !field.is_list() || !column.children() || column.children()->size() != 1 ||
      !holds_doubles(*column.children()->Get(0))) {
    messages.fail_foreign(fmt::format("the column {} does not hold doubles", quote_briefly(field.name)));
  }
  for (const int64_t size : field.dims) field.width = std::min(field.width * size, int64_t{INT_MAX} + 1);
  if (field.width != list->size()) messages.fail_damaged();
  return field;
}

std::vector<ArrowField> read_schema(Messages& messages, ChainFacts& facts) {
  const arrow::Message* message = messages.next();
  const arrow::Schema* schema = message ? message->content_as_Schema() : nullptr;
  if (!schema || !schema->columns() || schema->columns()->size() == 0) messages.fail_damaged();
  if (const std::string version = property(schema->properties(), arrow::kFormatKey);
      !version.empty() && version != arrow::kFormatOfColumns && version != arrow::kFormatWithLists) {
    throw InputError(fmt::format("{}: this file has format {}, which only a later stanpede reads", facts.name,
                                 quote_briefly(version)));
  }
  if (schema->byte_order() != arrow::ByteOrder::Little) messages.fail_foreign("its numbers are big-endian");
  std::vector<ArrowField> fields;
  for (const arrow::Column* column : *schema->columns())
    fields.push_back(read_field(messages, *column, fields.empty() ? 0 : end_of(fields.back())));
  facts.take_comments(property(schema->properties(), arrow::kCommentsKey));
  return fields;
}

// The columns must be evenly spaced, so that no place need be kept for each.
ArrowReader::Batch find_batch(const Messages& messages, const arrow::Message& message,
                              const std::vector<ArrowField>& fields) {
  const arrow::Batch* batch = message.content_as_Batch();
  const size_t lists = std::ranges::count_if(fields, &ArrowField::is_list);
  if (!batch || !batch->counts() || !batch->extents() || batch->counts()->size() != fields.size() + lists ||
      batch->extents()->size() != 2 * fields.size() + lists) {
    messages.fail_damaged();
  }
  if (batch->compression()) messages.fail_foreign("it is compressed");
  const int64_t spacing = message.body_bytes() / end_of(fields.back());
  if (batch->rows() < 0 || batch->rows() > spacing / kValueBytes) messages.fail_damaged();
  for (const arrow::Count* count : *batch->counts()) {
    if (count->nulls() != 0) messages.fail_foreign("it has nulls");
  }
  uint32_t extents = 0;
  for (const ArrowField& field : fields) {
    extents += field.is_list() ? 3 : 2;
    if (batch->extents()->Get(extents - 1)->offset() != field.first_column * spacing)
      messages.fail_foreign("its columns are unevenly spaced");
  }
  return {messages.body(), spacing, batch->rows()};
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

ArrowReader::ArrowReader(const std::string& path, LeadingRows leading, int stride) {
  facts_.name = path;
  facts_.stride = stride;
  Messages messages(path);
  const std::vector<ArrowField> fields = read_schema(messages, facts_);
  int64_t to_skip = leading == LeadingRows::Skip ? facts_.leading_rows() : 0;
  while (const arrow::Message* message = messages.next()) {
    Batch batch = find_batch(messages, *message, fields);
    batch.skipped_rows = std::min(to_skip, batch.rows);
    to_skip -= batch.skipped_rows;
    batch.rows -= batch.skipped_rows;
    if (batch.rows > INT_MAX - facts_.draws) messages.fail_foreign("it has too many rows");
    facts_.draws += static_cast<int>(batch.rows);
    if (batch.rows > 0) batches_.push_back(batch);
  }
  facts_.columns = std::make_shared<std::vector<std::string>>(column_names(fields, !batches_.empty()));
  if (!batches_.empty()) std::ranges::copy_if(fields, std::back_inserter(lists_), &ArrowField::is_list);
  facts_.passed_over = facts_.draws - static_cast<int>(divide_up(facts_.draws, stride));
  facts_.draws -= facts_.passed_over;
  if (const arrow::Footer* footer = messages.footer()) {
    facts_.take_comments(property(footer->properties(), arrow::kCommentsKey));
  }
}

std::vector<ArrowField> ArrowReader::fields() const {
  return arrow_fields(columns(), lists_.empty() ? ArrowLayout::Columns : ArrowLayout::Lists);
}

void ArrowReader::read_batch(FileWindow& file, const Batch& batch, int64_t first, int64_t end, int64_t rows,
                             const auto& take) const {
  const auto view = [&](int64_t column, int64_t from, int64_t count, int64_t ahead) {
    const std::string_view bytes = file.view(
        batch.first_value + column * batch.column_bytes + from * kValueBytes, count * kValueBytes, ahead);
    if (std::ssize(bytes) < count * kValueBytes)
      throw InputError(fmt::format("'{}' changed as it was read", facts_.name));
    return bytes.data();
  };
  for (int64_t column = first; column < end;) {
    const auto list = std::ranges::upper_bound(lists_, column, {}, end_of);
    if (list == lists_.end() || list->first_column > column) {
      const char* values = view(column, batch.skipped_rows, rows,
                                std::min((end - column) * batch.column_bytes, kMostBytesAtOnce));
      for (int64_t row = 0; row < rows; ++row) take(column, row, value_at(values, row));
      ++column;
      continue;
    }
    const int64_t count = std::min(end, end_of(*list)) - column;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t from = (batch.skipped_rows + row) * list->width + column - list->first_column;
      const char* values = view(list->first_column, from, count, 0);
      for (int64_t k = 0; k < count; ++k) take(column + k, row, value_at(values, k));
    }
    column += count;
  }
}

void ArrowReader::read_columns(std::span<const std::span<double>> columns) {
  FileWindow file(facts_.name);
  const int64_t stride = facts_.stride;
  const int64_t wanted = std::ssize(columns.front()) * stride;
  const int64_t first = std::exchange(next_column_, next_column_ + std::ssize(columns));
  int64_t done = 0;
  for (const Batch& batch : batches_) {
    const int64_t rows = std::min(batch.rows, wanted - done);
    if (rows == 0) break;
    read_batch(file, batch, first, next_column_, rows, [&](int64_t column, int64_t row, double value) {
      if (stride == 1) {
        columns[column - first][done + row] = value;
      } else if ((done + row) % stride == 0) {
        columns[column - first][(done + row) / stride] = value;
      }
    });
    done += rows;
  }
}

void ArrowReader::scan_column(size_t column, const std::function<void(double)>& take) const {
  FileWindow file(facts_.name);
  const auto first = static_cast<int64_t>(column);
  for (const Batch& batch : batches_)
    read_batch(file, batch, first, first + 1, batch.rows,
               [&](int64_t, int64_t, double value) { take(value); });
}

bool is_arrow_file(const std::string& path) {
  return FileWindow(path).view(0, std::ssize(arrow::kSignature)) == arrow::kSignature;
}

}  // namespace stanpede::io
