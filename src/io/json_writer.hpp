// Writes JSON, with RapidJSON.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>

namespace stanpede::io {

// A measurement, of which more digits would mean nothing.
struct Rounded {
  double value;
  int digits = 4;
};

// Values come in the order of the text, each after its key if it is a member of an object. The text ends with
// a line ending.
class JsonWriter {
 public:
  enum class Lines : bool {
    One,
    Many,  // for each member of the outermost object, and for each object in an array
  };

  explicit JsonWriter(Lines lines = Lines::Many);
  JsonWriter(JsonWriter&&) noexcept;
  ~JsonWriter();

  JsonWriter& key(std::string_view name);

  void null();
  void value(bool flag);
  void value(int64_t number);
  void value(std::integral auto number) { value(static_cast<int64_t>(number)); }
  // Exact. What is not finite is the string "NaN", "Inf" or "-Inf".
  void value(double number);
  void value(Rounded number);
  // A byte that is not UTF-8 becomes the replacement character, U+FFFD.
  void value(std::string_view text);
  void value(const char* text) { value(std::string_view(text)); }

  template <std::ranges::range Elements>
    requires(!std::convertible_to<Elements, std::string_view>)
  void value(const Elements& elements) {
    array(elements, [&](const auto& element) { value(element); });
  }

  void member(std::string_view name, const auto& content) { key(name).value(content); }

  void object(const std::function<void()>& write_members);
  void array(const std::function<void()>& write_elements);
  void array(const auto& elements, const auto& write_element) {
    array([&] {
      for (const auto& element : elements) write_element(element);
    });
  }

  // For an object whose members are not written in one place.
  void begin_object();
  void end_object();

  // The text since the last call, so that a long one need not be held.
  std::string take_text();

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

// The whole text of an object.
std::string json_object(const std::function<void(JsonWriter&)>& write_members,
                        JsonWriter::Lines lines = JsonWriter::Lines::Many);

// In quotes, for a text that is laid out elsewhere.
std::string json_string(std::string_view text);

}  // namespace stanpede::io
