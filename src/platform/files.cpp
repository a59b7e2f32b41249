#include "platform/files.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/errors.hpp"

namespace stanpede {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

[[noreturn]] void fail(std::string_view verb, const std::string& path,
                       std::error_code cause = {errno, std::generic_category()}) {
  throw InputError(fmt::format("cannot {} '{}': {}", verb, path, cause.message()));
}

std::ifstream open_bytes(const std::string& path) {
  if (is_folder(path)) fail("read", path, std::make_error_code(std::errc::is_a_directory));
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("read", path);
  return file;
}

bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string from_utf16(std::string bytes, const std::string& path) {
  std::string text(bytes.size() / 2 * 3, '\0');
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) fail("decode the UTF-16 of", path);
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) {
    throw InputError(fmt::format(
        "cannot decode '{}': it begins as UTF-16, but is not that at byte {}\nSave it again, as UTF-8.", path,
        bytes.size() - unread + 1));
  }
  text.resize(text.size() - room);
  return text;
}

void write_in_mode(const std::string& path, std::string_view text, const char* mode, int64_t offset = 0) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (!file) fail("write", path);
  const bool written = (offset == 0 || fseeko(file, offset, SEEK_SET) == 0) &&
                       (text.empty() || std::fwrite(text.data(), text.size(), 1, file) == 1);
  if (std::fclose(file) != 0 || !written) fail("write", path);
}

}  // namespace

std::string read_text_file(const std::string& path, SizeLimit limit) {
  constexpr size_t kChunk = 1 << 16;
  std::ifstream file = open_bytes(path);
  const auto check = [&](uint64_t size) {
    if (size > limit.bytes) throw InputError(fmt::format("{} is too long: {}", path, limit.rule));
  };
  std::string text;
  std::error_code no_size;  // a pipe has none
  if (const uintmax_t size = fs::file_size(path, no_size); !no_size) {
    check(size);
    text.reserve(size + 2 * kChunk);
  }
  while (file) {
    const size_t held = text.size();
    text.resize(held + kChunk);
    file.read(text.data() + held, kChunk);
    text.resize(held + file.gcount());
    check(text.size());
  }
  if (text.size() < kChunk) text.shrink_to_fit();
  if (file.bad()) fail("read", path);
  if (has_utf16_mark(text)) return from_utf16(std::move(text), path);
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  return text;
}

std::unique_ptr<std::istream> open_text_file(const std::string& path) {
  auto file = std::make_unique<std::ifstream>(open_bytes(path));
  std::string start(kUtf8Mark.size(), '\0');
  file->read(start.data(), std::ssize(start));
  if (has_utf16_mark(start)) return std::make_unique<std::istringstream>(read_text_file(path));
  file->clear();
  if (!file->seekg(start == kUtf8Mark ? std::ssize(start) : 0)) fail("read back and forth in", path);
  return file;
}

void write_file(const std::string& path, std::string_view text) { write_in_mode(path, text, "wb"); }
void create_new_file(const std::string& path, std::string_view text) { write_in_mode(path, text, "wbx"); }
void append_to_file(const std::string& path, std::string_view text) { write_in_mode(path, text, "ab"); }
void overwrite_part_of_file(const std::string& path, int64_t offset, std::string_view text) {
  write_in_mode(path, text, "r+b", offset);
}

void truncate_file(const std::string& path, uint64_t size) {
  std::error_code cause;
  fs::resize_file(path, size, cause);
  if (cause) fail("shorten", path, cause);
}

void copy_file(const std::string& from, const std::string& to) {
  std::error_code cause;
  fs::copy_file(from, to, cause);
  if (cause) fail("write", to, cause);
}

void remove_file(const std::string& path) {
  std::error_code cause;
  fs::remove(path, cause);
  if (cause) fail("remove", path, cause);
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_plain_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool lies_in(const std::string& file, const std::string& folder) {
  std::error_code ignored;
  return fs::equivalent(file, folder / fs::path(file).filename(), ignored) && !folder.empty();
}

bool make_folder(const std::string& path) {
  std::error_code cause;
  const bool made = fs::create_directories(path, cause);
  if (cause) fail("make the folder", path, cause);
  return made;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code cause;
  for (fs::directory_iterator entry(path, cause), end; !cause && entry != end; entry.increment(cause)) {
    names.push_back(entry->path().filename().string());
  }
  if (cause) fail("list", path, cause);
  std::sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  return names;
}

std::string join_path(const std::string& folder, const std::string& name) {
  return (fs::path(folder) / name).string();
}

std::string without_links(const std::string& path) {
  std::error_code cause;
  const fs::path target = fs::is_symlink(path, cause) ? fs::canonical(path, cause) : fs::path();
  return target.empty() ? path : target.string();
}

std::string file_stem(const std::string& path) { return fs::path(path).stem().string(); }

}  // namespace stanpede
