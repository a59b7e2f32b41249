#include "support/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

namespace stanpede {
namespace {

std::string_view line_of(std::string_view text, int line) {
  for (int skipped = 1; skipped < line; ++skipped) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

bool continues_utf8(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// Of a line that a program has written, only what surrounds the byte at `start`, which moves with it.
std::string shorten(std::string_view line, size_t& start) {
  constexpr size_t kContext = 120;
  size_t first = start - std::min(start, kContext);
  size_t end = std::min(start + kContext, line.size());
  while (first > 0 && first < start && continues_utf8(line[first])) ++first;
  while (end > start && end < line.size() && continues_utf8(line[end])) --end;
  const std::string_view before = first > 0 ? "..." : "";
  start = start - first + before.size();
  return fmt::format("{}{}{}", before, line.substr(first, end - first), end < line.size() ? "..." : "");
}

}  // namespace

std::string describe(const Location& where) {
  if (!where.file) return "unknown position";
  return fmt::format("{}:{}:{}", where.file->name, where.line, where.column);
}

std::string excerpt(const Location& where) {
  if (!where.file) return {};
  const std::string_view whole = line_of(where.file->text, where.line);
  size_t start = std::min<size_t>(std::max(where.column, 1) - 1, whole.size());
  const std::string line = shorten(whole, start);
  std::string marker;
  for (const char byte : line.substr(0, start)) {
    if (!continues_utf8(byte)) marker += byte == '\t' ? '\t' : ' ';
  }
  const size_t width = std::min<size_t>(std::max(where.length, 1), std::max<size_t>(line.size() - start, 1));
  marker += '^' + std::string(width - 1, '~');
  return fmt::format("{:5} | {}\n      | {}", where.line, line, marker);
}

}  // namespace stanpede
