#include "platform/private_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "platform/programs.hpp"

namespace stanpede {
namespace {

constexpr int kAsFolder = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

// The check is of what was opened, so a name that is swapped meanwhile cannot fool it.
bool is_private(const Descriptor& file, mode_t kind) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && (status.st_mode & S_IFMT) == kind && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

Descriptor own_folder_within(const Descriptor& shared) {
  const std::string name = "stanpede-" + std::to_string(geteuid());
  mkdirat(shared.get(), name.c_str(), S_IRWXU);
  Descriptor folder(openat(shared.get(), name.c_str(), kAsFolder | O_NOFOLLOW));
  return is_private(folder, S_IFDIR) ? std::move(folder) : Descriptor();
}

// Takes the flags of open(2).
Descriptor open_private_file(const Descriptor& folder, const std::string& name, int flags) {
  Descriptor file(
      openat(folder.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
  return is_private(file, S_IFREG) ? std::move(file) : Descriptor();
}

// Whether `transfer`, which is read(2) or write(2), moved all of the bytes.
template <typename Transfer, typename Byte>
bool move_all(Transfer transfer, const Descriptor& file, Byte* bytes, size_t size) {
  for (ssize_t moved = 0; size > 0; bytes += moved, size -= moved) {
    moved = transfer(file.get(), bytes, size);
    if (moved <= 0) return false;
  }
  return true;
}

}  // namespace

// Where others may write, this is a private folder inside.
PrivateFolder::PrivateFolder(std::string path) : path_(std::move(path)) {
  for (size_t slash = 0; slash != std::string::npos;) {
    slash = path_.find('/', slash + 1);
    mkdir(path_.substr(0, slash).c_str(), S_IRWXU);
  }
  Descriptor folder(open(path_.c_str(), kAsFolder));
  folder_ = is_private(folder, S_IFDIR) ? std::move(folder) : own_folder_within(folder);
}

bool PrivateFolder::is_writable() const { return faccessat(folder_.get(), ".", W_OK, AT_EACCESS) == 0; }

std::optional<std::string> PrivateFolder::read(const std::string& name, uint64_t most) const {
  const Descriptor file = open_private_file(folder_, name, O_RDONLY);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || static_cast<uint64_t>(status.st_size) > most)
    return std::nullopt;
  std::string bytes(status.st_size, '\0');
  if (!move_all(::read, file, bytes.data(), bytes.size())) return std::nullopt;
  futimens(file.get(), nullptr);
  return bytes;
}

bool PrivateFolder::publish(const std::string& name, std::string_view bytes) const {
  static std::atomic<unsigned> drafts = 0;
  const std::string draft = fmt::format("{}.{}.{}", name, getpid(), drafts++);
  const Descriptor file = open_private_file(folder_, draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file && move_all(write, file, bytes.data(), bytes.size()) &&
      renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()) == 0) {
    return true;
  }
  remove(draft);
  return false;
}

std::vector<PrivateFolder::Entry> PrivateFolder::list() const {
  std::vector<Entry> entries;
  Descriptor again(openat(folder_.get(), ".", O_RDONLY | O_CLOEXEC));
  DIR* listing = again ? fdopendir(again.release()) : nullptr;
  if (listing == nullptr) return entries;
  while (const dirent* found = readdir(listing)) {
    if (struct stat status{}; fstatat(folder_.get(), found->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
      entries.push_back({found->d_name, static_cast<uint64_t>(status.st_size), status.st_mtime});
  }
  closedir(listing);
  return entries;
}

void PrivateFolder::remove(const std::string& name) const { unlinkat(folder_.get(), name.c_str(), 0); }

Descriptor open_temporary_file(const std::string& name) {
  const char* chosen = std::getenv("TMPDIR");
  const Descriptor temporaries(open(chosen != nullptr && *chosen == '/' ? chosen : "/tmp", kAsFolder));
  // A cluster's machines may share the folder.
  std::array<char, 65> machine{};
  gethostname(machine.data(), machine.size() - 1);
  return open_private_file(own_folder_within(temporaries), name + '.' + machine.data(), O_RDWR | O_CREAT);
}

std::string users_cache_folder() {
  if (std::string caches = environment("XDG_CACHE_HOME"); caches.starts_with('/')) return caches;
  if (std::string home = environment("HOME"); !home.empty()) return home + "/.cache";
  const passwd* account = getpwuid(geteuid());
  return account == nullptr ? "" : account->pw_dir + std::string("/.cache");
}

}  // namespace stanpede
