#include "platform/safe_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "platform/files.hpp"
#include "support/errors.hpp"

namespace stanpede {
namespace {

[[noreturn]] void fail_to_write(const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  throw InputError(fmt::format("cannot write '{}': {}", path, cause));
}

bool still_lies_at(const Descriptor& file, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

}  // namespace

void replace_file(const std::string& path, std::string_view text, Durability durability) {
  const std::string draft = path + ".draft";
  try {
    write_file(draft, text);
    if (durability == Durability::Machine) sync_file(draft);
    rename_file(draft, path);
  } catch (const InputError&) {
    unlink(draft.c_str());
    throw;
  }
}

void sync_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some file systems have no such call.
  if (!file || (fsync(file.get()) != 0 && errno != EINVAL && errno != ENOTSUP)) fail_to_write(path);
}

void rename_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_to_write(to);
}

// The last holder may remove the file between its opening here and its locking.
LockFile::LockFile(std::string path) : path_(std::move(path)) {
  constexpr int kMostTries = 10;
  for (int tries = 0; tries < kMostTries && !(file_ && still_lies_at(file_, path_)); ++tries) {
    file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE));
    if (!file_) fail_to_write(path_);
    if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      file_ = Descriptor();
      return;
    }
  }
}

LockFile::~LockFile() {
  if (file_) unlink(path_.c_str());
}

}  // namespace stanpede
