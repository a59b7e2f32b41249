#include "io/file_window.hpp"

#include <algorithm>

#include "platform/files.hpp"
#include "support/errors.hpp"

namespace stanpede::io {

FileWindow::FileWindow(const std::string& path)
    : file_(open_text_file(path)), size_(file_->seekg(0, std::ios::end).tellg()) {}

std::string_view FileWindow::view(int64_t offset, int64_t bytes, int64_t ahead) {
  if (offset >= size_) return {};
  if (offset < start_ || offset + bytes > start_ + std::ssize(held_)) {
    start_ = offset;
    held_.resize(std::min(std::max(bytes, ahead), size_ - offset));
    file_->clear();
    held_.resize(file_->seekg(offset).read(held_.data(), std::ssize(held_)).gcount());
  }
  return std::string_view(held_).substr(offset - start_, bytes);
}

void FileWindow::append_to(const std::string& path, int64_t offset, int64_t bytes) {
  constexpr int64_t kPieceBytes = 1 << 20;
  for (const int64_t end = offset + bytes; offset < end;) {
    const std::string_view piece = view(offset, std::min(end - offset, kPieceBytes));
    if (piece.empty()) throw InputError("the rows for '" + path + "' were cut short as they were copied");
    append_to_file(path, piece);
    offset += std::ssize(piece);
  }
}

}  // namespace stanpede::io
