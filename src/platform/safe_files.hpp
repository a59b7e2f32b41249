// Files that must come through a kill, a crash of the machine, or a second process. Every failure is an
// InputError that names the path and the system's reason.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "platform/descriptor.hpp"

namespace stanpede {

// Whether a write outlasts only the process, or the machine too, which means a wait for the disk.
enum class Durability : bool { Process, Machine };

// Readers find the old contents or the new, whenever this is killed. The draft is PATH.draft.
void replace_file(const std::string& path, std::string_view text,
                  Durability durability = Durability::Process);

// Waits until the disk has the file or folder.
void sync_file(const std::string& path);

// Replaces `to`, if there is one.
void rename_file(const std::string& from, const std::string& to);

// A file that one process holds at a time, on any machine that shares it. Death lets go of it. Where the file
// system has no locks, everyone holds it.
class LockFile {
 public:
  explicit LockFile(std::string path);
  LockFile(const LockFile&) = delete;
  // Removes the file.
  ~LockFile();

  // False if another has it.
  bool is_held() const { return static_cast<bool>(file_); }

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace stanpede
