// An entry is a file named by the hash of its key. It holds a checksum, the whole key, and the contents, so
// not even two keys with one hash can be confused.
#include "platform/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "platform/files.hpp"
#include "platform/names.hpp"
#include "platform/peers.hpp"
#include "platform/private_folder.hpp"
#include "platform/programs.hpp"
#include "support/fingerprint.hpp"

namespace stanpede {
namespace {

constexpr std::string_view kFormat = "stanpede cache 1";
constexpr std::string_view kExtension = ".compiled";
// Counting small entries as this large caps their number, and so the time that trimming takes.
constexpr uint64_t kLeastEntrySize = 128 << 10;
constexpr std::chrono::seconds kLongestCompilation{30};

std::optional<std::string> load(const PrivateFolder& folder, const std::string& name, std::string_view key,
                                uint64_t capacity) {
  const std::optional<std::string> entry = folder.read(name, capacity);
  if (!entry || entry->size() < kFingerprintLength) return std::nullopt;
  const std::string_view body = std::string_view(*entry).substr(kFingerprintLength);
  if (!entry->starts_with(fingerprint(body)) || !body.starts_with(key)) return std::nullopt;
  return std::string(body.substr(key.size()));
}

// Touches only entries and abandoned drafts: the folder may hold other things.
void trim(const PrivateFolder& folder, uint64_t capacity) {
  std::vector<PrivateFolder::Entry> entries = folder.list();
  std::ranges::sort(entries, std::greater(), &PrivateFolder::Entry::last_used);
  uint64_t total = 0;
  for (const PrivateFolder::Entry& entry : entries) {
    if (entry.name.find(kExtension) != kFingerprintLength) continue;
    total += std::max(entry.size, kLeastEntrySize);
    if (total > capacity) folder.remove(entry.name);
  }
}

}  // namespace

std::string default_cache_folder() {
  if (std::string chosen = environment("STANPEDE_CACHE"); !chosen.empty()) return chosen;
  const std::string caches = users_cache_folder();
  return caches.empty() ? "" : join_path(caches, kIsWindows ? "stanpede\\cache" : "stanpede");
}

Cache::Cache(std::string folder, uint64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

bool Cache::can_keep() const { return PrivateFolder(folder_).is_writable(); }

std::string Cache::get(std::string_view target, std::string_view code,
                       const std::function<std::string()>& compile) const {
  const PrivateFolder folder(folder_);
  if (!folder) return compile();
  const std::string key = fmt::format("{}\n{} {}\n{}\n{}", kFormat, target.size(), code.size(), target, code);
  const std::string name = fmt::format("{}{}", fingerprint(key), kExtension);
  if (std::optional<std::string> contents = load(folder, name, key, capacity_)) return *std::move(contents);
  if (!folder.is_writable()) return compile();

  const JobLock first_to_ask(folder_ + name, kLongestCompilation);
  if (std::optional<std::string> contents = load(folder, name, key, capacity_)) return *std::move(contents);
  std::string contents = compile();
  const std::string body = key + contents;
  if (kFingerprintLength + body.size() <= capacity_ && folder.publish(name, fingerprint(body) + body))
    trim(folder, capacity_);
  return contents;
}

}  // namespace stanpede
