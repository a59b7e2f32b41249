#include "platform/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>

#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/safe_files.hpp"
#include "platform/system.hpp"

namespace stanpede {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const std::string& path,
                       std::error_code cause = {errno, std::generic_category()}) {
  os::fail(verb, path, cause);
}

void write_in_mode(const std::string& path, std::string_view text, const char* mode, int64_t offset = 0) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (!file) fail("write", path);
  const bool written = (offset == 0 || fseeko(file, offset, SEEK_SET) == 0) &&
                       (text.empty() || std::fwrite(text.data(), text.size(), 1, file) == 1);
  if (std::fclose(file) != 0 || !written) fail("write", path);
}

// `make` makes the draft, and says whether it could.
void publish(const std::string& path, const auto& make) {
  const std::string draft = fmt::format("{}.stanpede-{:x}", folder_part(path), std::random_device()());
  if (make(draft.c_str()) && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::error_code cause(errno, std::generic_category());
  unlink(draft.c_str());
  fail("write", path, cause);
}

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return true;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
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

bool make_folder(const std::string& path) {
  std::error_code cause;
  const bool made = fs::create_directories(path, cause);
  if (cause) fail("make the folder", path, cause);
  return made;
}

std::string without_links(const std::string& path) {
  std::error_code cause;
  const fs::path target = fs::is_symlink(path, cause) ? fs::canonical(path, cause) : fs::path();
  return target.empty() ? path : target.string();
}

std::string absolute_path(const std::string& path) {
  std::error_code cause;
  const fs::path whole = fs::absolute(path, cause);
  return cause ? path : whole.lexically_normal().string();
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

void publish_file(const std::string& path, std::string_view text, Runs runs) {
  publish(path, [&](const char* draft) {
    const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, runs == Runs::Yes ? 0777 : 0666);
    if (file < 0) return false;
    const bool written = write_all(file, text);
    return close(file) == 0 && written;
  });
}

void publish_link(const std::string& path, const std::string& target) {
  publish(path, [&](const char* draft) { return symlink(target.c_str(), draft) == 0; });
}

void sync_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some file systems have no such call.
  if (!file || (fsync(file.get()) != 0 && errno != EINVAL && errno != ENOTSUP)) fail("write", path);
}

void rename_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail("write", to);
}

std::unique_ptr<std::istream> os::open_bytes(const std::string& path) {
  auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*file) stanpede::fail("read", path);
  return file;
}

std::vector<std::string> os::names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code cause;
  for (fs::directory_iterator entry(folder, cause), end; !cause && entry != end; entry.increment(cause)) {
    names.push_back(entry->path().filename().string());
  }
  if (cause) fail("list", folder, cause);
  return names;
}

Descriptor os::open_or_create(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE));
  if (!file) stanpede::fail("write", path);
  return file;
}

std::optional<uint64_t> os::file_size(const std::string& path) {
  std::error_code cause;
  const uintmax_t size = fs::file_size(path, cause);
  return cause ? std::nullopt : std::optional(size);
}

std::string os::resolved(const std::string& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

bool os::still_lies_at(const Descriptor& file, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

void os::try_to_remove(const std::string& path) { unlink(path.c_str()); }

bool os::try_lock_file(const Descriptor& file) {
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace stanpede
