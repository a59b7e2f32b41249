// Indented C text.
#pragma once

#include <fmt/core.h>

#include <string>

namespace stanpede::targets::gpu {

class Code {
 public:
  explicit Code(int depth = 0) : depth_(depth) {}

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * depth_, ' ').append(fmt::format(format, std::forward<Args>(args)...)).push_back('\n');
  }
  // A line that ends with an opening brace.
  template <typename... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    const std::string head = fmt::format(format, std::forward<Args>(args)...);
    line("{}{}{{", head, head.empty() ? "" : " ");
    ++depth_;
  }
  void close() {
    --depth_;
    line("}}");
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  int depth_;
};

}  // namespace stanpede::targets::gpu
