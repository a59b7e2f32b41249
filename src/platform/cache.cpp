// An entry is a file named by the hash of its key. It holds a checksum, the whole key, and the contents, so
// not even two keys with one hash can be confused.
#include "platform/cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <vector>

#include "platform/peers.hpp"
#include "platform/programs.hpp"
#include "support/fingerprint.hpp"

namespace stanpede {
namespace {

constexpr std::string_view kFormat = "stanpede cache 1";
constexpr std::string_view kExtension = ".compiled";
// Counting small entries as this large caps their number, and so the time that trimming takes.
constexpr uint64_t kLeastEntrySize = 128 << 10;
constexpr std::chrono::seconds kLongestCompilation{30};

// Whether `transfer`, which is read(2) or write(2), moved all of the bytes.
template <typename Transfer, typename Byte>
bool move_all(Transfer transfer, const Descriptor& file, Byte* bytes, size_t size) {
  for (ssize_t moved = 0; size > 0; bytes += moved, size -= moved) {
    moved = transfer(file.get(), bytes, size);
    if (moved <= 0) return false;
  }
  return true;
}

std::optional<std::string> load(const Descriptor& folder, const std::string& name, std::string_view key,
                                uint64_t capacity) {
  const Descriptor file = open_private_file(folder, name, O_RDONLY);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size < kFingerprintLength + key.size() || size > capacity) return std::nullopt;

  std::string entry(size, '\0');
  if (!move_all(read, file, entry.data(), size)) return std::nullopt;
  const std::string_view body = std::string_view(entry).substr(kFingerprintLength);
  if (!entry.starts_with(fingerprint(body)) || !body.starts_with(key)) return std::nullopt;
  futimens(file.get(), nullptr);  // marks it as used
  return std::string(body.substr(key.size()));
}

bool is_writable(const Descriptor& folder) { return faccessat(folder.get(), ".", W_OK, AT_EACCESS) == 0; }

// Readers see all of the entry or none of it.
bool publish(const Descriptor& folder, const std::string& name, std::string_view entry) {
  const std::string draft = fmt::format("{}.{}", name, syscall(SYS_gettid));
  const Descriptor file = open_private_file(folder, draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file && move_all(write, file, entry.data(), entry.size()) &&
      renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) == 0) {
    return true;
  }
  unlinkat(folder.get(), draft.c_str(), 0);
  return false;
}

// Touches only entries and abandoned drafts: the folder may hold other things.
void trim(const Descriptor& folder, uint64_t capacity) {
  struct Entry {
    time_t used;
    uint64_t size;
    std::string name;
  };
  Descriptor again(openat(folder.get(), ".", O_RDONLY | O_CLOEXEC));
  DIR* listing = again ? fdopendir(again.release()) : nullptr;
  if (listing == nullptr) return;
  std::vector<Entry> entries;
  while (const dirent* found = readdir(listing)) {
    std::string name = found->d_name;
    struct stat status{};
    if (name.find(kExtension) != kFingerprintLength) continue;
    if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    entries.push_back(
        {status.st_mtime, std::max<uint64_t>(status.st_size, kLeastEntrySize), std::move(name)});
  }
  closedir(listing);

  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.used > b.used; });
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > capacity) unlinkat(folder.get(), entry.name.c_str(), 0);
  }
}

}  // namespace

std::string default_cache_folder() {
  if (std::string chosen = environment("STANPEDE_CACHE"); !chosen.empty()) return chosen;
  if (std::string caches = environment("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/stanpede";
  if (std::string home = environment("HOME"); !home.empty()) return home + "/.cache/stanpede";
  const passwd* account = getpwuid(geteuid());
  return account == nullptr ? "" : account->pw_dir + std::string("/.cache/stanpede");
}

Cache::Cache(std::string folder, uint64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

bool Cache::can_keep() const { return is_writable(open_private_folder(folder_)); }

std::string Cache::get(std::string_view target, std::string_view code,
                       const std::function<std::string()>& compile) const {
  const Descriptor folder = open_private_folder(folder_);
  if (!folder) return compile();
  const std::string key = fmt::format("{}\n{} {}\n{}\n{}", kFormat, target.size(), code.size(), target, code);
  const std::string name = fmt::format("{}{}", fingerprint(key), kExtension);
  if (std::optional<std::string> contents = load(folder, name, key, capacity_)) return *std::move(contents);
  if (!is_writable(folder)) return compile();

  const JobLock first_to_ask(folder_ + name, kLongestCompilation);
  if (std::optional<std::string> contents = load(folder, name, key, capacity_)) return *std::move(contents);
  std::string contents = compile();
  const std::string body = key + contents;
  if (kFingerprintLength + body.size() <= capacity_ && publish(folder, name, fingerprint(body) + body))
    trim(folder, capacity_);
  return contents;
}

}  // namespace stanpede
