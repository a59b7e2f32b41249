// Pieces of a file that may be too large to hold.
#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <string>
#include <string_view>

namespace stanpede::io {

// Offsets are those of open_text_file.
class FileWindow {
 public:
  explicit FileWindow(const std::string& path);

  int64_t size() const { return size_; }

  // Shorter only at the end of the file, and good until the next call. If it has to read, it reads at least
  // `ahead` bytes.
  std::string_view view(int64_t offset, int64_t bytes, int64_t ahead = 1 << 13);

  // Appends a piece of any size to another file.
  void append_to(const std::string& path, int64_t offset, int64_t bytes);

 private:
  std::unique_ptr<std::istream> file_;
  int64_t size_;
  int64_t start_ = 0;
  std::string held_;
};

}  // namespace stanpede::io
