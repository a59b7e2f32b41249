// Values as JSON text.
#pragma once

#include <string>
#include <string_view>

namespace stanpede::io {

// Valid whatever the bytes: text that is not UTF-8 is taken for Latin-1.
std::string json_string(std::string_view text);

// Exact. What is not finite is the string "NaN", "Inf" or "-Inf".
std::string json_number(double value);

// `to_json` gives each element's text.
template <typename Elements, typename ToJson>
std::string json_list(const Elements& elements, const ToJson& to_json, std::string_view separator = ", ") {
  std::string text = "[";
  for (const auto& element : elements) {
    if (text.size() > 1) text += separator;
    text += to_json(element);
  }
  return text + "]";
}

}  // namespace stanpede::io
