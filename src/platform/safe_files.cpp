#include "platform/safe_files.hpp"

#include "platform/files.hpp"
#include "platform/system.hpp"
#include "support/errors.hpp"

namespace stanpede {

void replace_file(const std::string& path, std::string_view text, Durability durability) {
  const std::string draft = path + ".draft";
  try {
    write_file(draft, text);
    if (durability == Durability::Machine) sync_file(draft);
    rename_file(draft, path);
  } catch (const InputError&) {
    os::try_to_remove(draft);
    throw;
  }
}

// The last holder may remove the file between its opening here and its locking.
LockFile::LockFile(std::string path) : path_(std::move(path)) {
  constexpr int kMostTries = 10;
  for (int tries = 0; tries < kMostTries && !(file_ && os::still_lies_at(file_, path_)); ++tries) {
    file_ = os::open_or_create(path_);
    if (!os::try_lock_file(file_)) {
      file_ = Descriptor();
      return;
    }
  }
}

LockFile::~LockFile() {
  if (file_) os::try_to_remove(path_);
}

}  // namespace stanpede
