// An entry is a file named by the hash of its key. It holds a checksum, the whole key, and the contents, so
// not even two keys with one hash can be confused.
#include "support/cache.hpp"

#define XXH_INLINE_ALL
#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

namespace stanpede {
namespace {

constexpr std::string_view kFormat = "stanpede cache 1";
constexpr std::string_view kExtension = ".compiled";
constexpr size_t kHashLength = 32;
// Counting small entries as this large caps their number, and so the time that trimming takes.
constexpr uint64_t kLeastEntrySize = 128 << 10;

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, CloseFile>;

File adopt(int descriptor, const char* mode) {
  return File(descriptor < 0 ? nullptr : fdopen(descriptor, mode));
}

std::string hash(std::string_view bytes) {
  XXH128_hash_t sum = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", sum.high64, sum.low64);
}

bool is_private(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<std::string> load(const std::string& path, std::string_view key, uint64_t capacity) {
  File file = adopt(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), "rb");
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !is_private(status)) return std::nullopt;
  auto size = static_cast<uint64_t>(status.st_size);
  if (size < kHashLength + key.size() || size > capacity) return std::nullopt;

  std::string entry(size, '\0');
  if (std::fread(entry.data(), 1, size, file.get()) != size) return std::nullopt;
  std::string_view body = std::string_view(entry).substr(kHashLength);
  if (!entry.starts_with(hash(body)) || !body.starts_with(key)) return std::nullopt;
  futimens(fileno(file.get()), nullptr);  // marks it as used
  return std::string(body.substr(key.size()));
}

void make_private_folders(const std::string& folder) {
  for (size_t slash = 0; slash != std::string::npos;) {
    slash = folder.find('/', slash + 1);
    mkdir(folder.substr(0, slash).c_str(), S_IRWXU);
  }
}

// Readers see all of the entry or none of it.
bool publish(const std::string& path, std::string_view entry) {
  std::string draft = path + ".XXXXXX";
  File file = adopt(mkstemp(draft.data()), "wb");
  if (!file) return false;
  bool written = std::fwrite(entry.data(), 1, entry.size(), file.get()) == entry.size();
  written = std::fclose(file.release()) == 0 && written;
  if (written && std::rename(draft.c_str(), path.c_str()) == 0) return true;
  unlink(draft.c_str());
  return false;
}

// Touches only entries and abandoned drafts: the folder may hold other things.
void trim(const std::string& folder, uint64_t capacity) {
  struct Entry {
    time_t used;
    uint64_t size;
    std::string path;
  };
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return;
  std::vector<Entry> entries;
  while (const dirent* found = readdir(listing)) {
    std::string_view name = found->d_name;
    std::string path = fmt::format("{}/{}", folder, name);
    struct stat status{};
    if (name.find(kExtension) != kHashLength || lstat(path.c_str(), &status) != 0) continue;
    entries.push_back(
        {status.st_mtime, std::max<uint64_t>(status.st_size, kLeastEntrySize), std::move(path)});
  }
  closedir(listing);

  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.used > b.used; });
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > capacity) unlink(entry.path.c_str());
  }
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::string default_cache_folder() {
  if (std::string chosen = variable("STANPEDE_CACHE"); !chosen.empty()) return chosen;
  if (std::string caches = variable("XDG_CACHE_HOME"); caches.starts_with('/')) return caches + "/stanpede";
  if (std::string home = variable("HOME"); !home.empty()) return home + "/.cache/stanpede";
  return "";
}

Cache::Cache(std::string folder, uint64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

std::string Cache::get(std::string_view target, std::string_view code,
                       const std::function<std::string()>& compile) const {
  if (folder_.empty()) return compile();
  std::string key = fmt::format("{}\n{} {}\n{}\n{}", kFormat, target.size(), code.size(), target, code);
  std::string path = fmt::format("{}/{}{}", folder_, hash(key), kExtension);
  if (std::optional<std::string> contents = load(path, key, capacity_)) return *std::move(contents);

  std::string contents = compile();
  std::string body = key + contents;
  if (kHashLength + body.size() > capacity_) return contents;
  make_private_folders(folder_);
  if (publish(path, hash(body) + body)) trim(folder_, capacity_);
  return contents;
}

}  // namespace stanpede
