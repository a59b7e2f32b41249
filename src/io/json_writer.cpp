#include "io/json_writer.hpp"

#include <rapidjson/memorystream.h>
#include <rapidjson/writer.h>

#include <cmath>
#include <utility>

#include "io/text.hpp"

namespace stanpede::io {
namespace {

// RapidJSON's own buffer does not notice when memory runs out.
struct Output {
  using Ch = char;
  void Put(char c) { text += c; }  // NOLINT(readability-identifier-naming)
  void Flush() {}                  // NOLINT(readability-identifier-naming)

  std::string text;
};

std::string with_replacements(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    rapidjson::MemoryStream rest(bytes.data(), bytes.size());
    unsigned code_point = 0;
    const bool is_valid = rapidjson::UTF8<>::Decode(rest, &code_point);
    text += is_valid ? bytes.substr(0, rest.Tell()) : "\xEF\xBF\xBD";
    bytes.remove_prefix(is_valid ? rest.Tell() : 1);
  }
  return text;
}

}  // namespace

// Adds white space to RapidJSON's writer, as its PrettyWriter does. That one cannot keep an object on a line.
class JsonWriter::Writer : public rapidjson::Writer<Output> {
 public:
  explicit Writer(Lines lines) : lines_(lines) { Reset(output_); }

  std::string take_text() { return std::exchange(output_.text, {}); }

  void literal(std::string_view text) {
    separate(rapidjson::kNumberType);
    output_.text += text;
  }

  void string(std::string_view bytes) {
    const std::string text = with_replacements(bytes);
    separate(rapidjson::kStringType);
    WriteString(text.c_str(), static_cast<rapidjson::SizeType>(text.size()));
  }

  void begin(rapidjson::Type type) {
    separate(type);
    new (level_stack_.Push<Level>()) Level(type == rapidjson::kArrayType);
    type == rapidjson::kArrayType ? WriteStartArray() : WriteStartObject();
  }

  void end(rapidjson::Type type) {
    type == rapidjson::kArrayType ? EndArray() : EndObject();
    if (IsComplete()) output_.text += '\n';
  }

 private:
  void separate(rapidjson::Type next) {
    Prefix(next);
    const size_t depth = level_stack_.GetSize() / sizeof(Level);
    if (depth == 0) return;
    const Level& level = *level_stack_.Top<Level>();
    if (level.valueCount == 1) return;
    const bool starts_line =
        level.inArray ? next == rapidjson::kObjectType : depth == 1 && level.valueCount % 2 == 1;
    if (lines_ == Lines::Many && starts_line) {
      output_.text.append("\n").append(depth, ' ');
    } else {
      output_.text += ' ';
    }
  }

  Lines lines_;
  Output output_;
};

JsonWriter::JsonWriter(Lines lines) : writer_(std::make_unique<Writer>(lines)) {}
JsonWriter::JsonWriter(JsonWriter&&) noexcept = default;
JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::key(std::string_view name) {
  writer_->string(name);
  return *this;
}

void JsonWriter::null() { writer_->literal("null"); }
void JsonWriter::value(bool flag) { writer_->literal(flag ? "true" : "false"); }
void JsonWriter::value(int64_t number) { writer_->literal(std::to_string(number)); }
void JsonWriter::value(std::string_view text) { writer_->string(text); }

// With the digits that a CSV file has.
void JsonWriter::value(double number) {
  if (std::isnan(number)) return value("NaN");
  if (std::isinf(number)) return value(number > 0 ? "Inf" : "-Inf");
  writer_->literal(format_number(number));
}

void JsonWriter::value(Rounded number) {
  if (!std::isfinite(number.value)) return value(number.value);
  std::string text;
  append_rounded(text, number.value, number.digits);
  writer_->literal(text);
}

void JsonWriter::begin_object() { writer_->begin(rapidjson::kObjectType); }
void JsonWriter::end_object() { writer_->end(rapidjson::kObjectType); }

void JsonWriter::object(const std::function<void()>& write_members) {
  begin_object();
  write_members();
  end_object();
}

void JsonWriter::array(const std::function<void()>& write_elements) {
  writer_->begin(rapidjson::kArrayType);
  write_elements();
  writer_->end(rapidjson::kArrayType);
}

std::string JsonWriter::take_text() { return writer_->take_text(); }

std::string json_object(const std::function<void(JsonWriter&)>& write_members, JsonWriter::Lines lines) {
  JsonWriter json(lines);
  json.object([&] { write_members(json); });
  return json.take_text();
}

std::string json_string(std::string_view text) {
  JsonWriter json;
  json.value(text);
  return json.take_text();
}

}  // namespace stanpede::io
