#include "platform/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <istream>
#include <locale>
#include <sstream>

#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/raw_memory.hpp"
#include "platform/system.hpp"
#include "support/errors.hpp"

namespace stanpede {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

std::unique_ptr<std::istream> open_bytes(const std::string& path) {
  if (is_folder(path)) os::fail("read", path, std::make_error_code(std::errc::is_a_directory));
  return os::open_bytes(path);
}

bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string from_utf16(std::string_view bytes, const std::string& path) {
  const size_t high = bytes.starts_with('\xFF') ? 1 : 0;
  std::u16string units((bytes.size() / 2) - 1, 0);
  for (size_t k = 0; k < units.size(); ++k) {
    const std::string_view pair = bytes.substr(2 * (k + 1), 2);
    units[k] = (static_cast<uint8_t>(pair[high]) << 8) | static_cast<uint8_t>(pair[1 - high]);
  }
  std::string text(units.size() * 3, '\0');
  auto* const start = reinterpret_cast<char8_t*>(text.data());
  char8_t* end = nullptr;
  const char16_t* unread = nullptr;
  std::mbstate_t state{};
  std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .out(state, units.data(), units.data() + units.size(), unread, start, start + text.size(), end);
  if (const size_t read = 2 * (unread - units.data() + 1); read < bytes.size()) {
    throw InputError(fmt::format(
        "cannot decode '{}': it begins as UTF-16, but is not that at byte {}\nSave it again, as UTF-8.", path,
        read + 1));
  }
  text.resize(end - start);
  return text;
}

}  // namespace

void os::fail(std::string_view verb, const std::string& path, std::error_code cause) {
  throw InputError(fmt::format("cannot {} '{}': {}", verb, path, cause.message()));
}

std::string read_text_file(const std::string& path, SizeLimit limit) {
  constexpr size_t kChunk = 1 << 16;
  const std::unique_ptr<std::istream> file = open_bytes(path);
  const auto check = [&](uint64_t size) {
    if (size > limit.bytes) throw InputError(fmt::format("{} is too long: {}", path, limit.rule));
  };
  std::string text;
  if (const std::optional<uint64_t> size = os::file_size(path)) {
    check(*size);
    reserve_huge_pages(text, *size + 2 * kChunk);
  }
  while (*file) {
    const size_t held = text.size();
    text.resize(held + kChunk);
    file->read(text.data() + held, kChunk);
    text.resize(held + file->gcount());
    check(text.size());
  }
  if (text.size() < kChunk) text.shrink_to_fit();
  if (file->bad()) os::fail("read", path, {errno, std::generic_category()});
  if (has_utf16_mark(text)) return from_utf16(text, path);
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  return text;
}

std::unique_ptr<std::istream> open_text_file(const std::string& path) {
  std::unique_ptr<std::istream> file = open_bytes(path);
  std::string start(kUtf8Mark.size(), '\0');
  file->read(start.data(), std::ssize(start));
  if (has_utf16_mark(start)) return std::make_unique<std::istringstream>(read_text_file(path));
  file->clear();
  if (!file->seekg(start == kUtf8Mark ? std::ssize(start) : 0))
    os::fail("read back and forth in", path, std::make_error_code(std::errc::invalid_seek));
  return file;
}

bool lies_in(const std::string& file, const std::string& folder) {
  return !folder.empty() && is_same_file(file, join_path(folder, std::string(name_part(file))));
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names = os::names_in(path);
  std::sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  return names;
}

}  // namespace stanpede
