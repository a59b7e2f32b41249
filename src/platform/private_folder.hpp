// Files that no other user can have written, or can change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/descriptor.hpp"

namespace stanpede {

// No call throws, or tells why it failed.
class PrivateFolder {
 public:
  // Missing folders are made. If others may write there, their files are never taken for this user's.
  explicit PrivateFolder(std::string path);

  explicit operator bool() const { return static_cast<bool>(folder_); }
  bool is_writable() const;

  // Also marks the file as used. Nothing unless it is private, and no longer than `most` bytes.
  std::optional<std::string> read(const std::string& name, uint64_t most) const;

  // Readers see all of the file or none of it. The draft's name begins with `name`.
  bool publish(const std::string& name, std::string_view bytes) const;

  struct Entry {
    std::string name;
    uint64_t size;
    int64_t last_used;  // only the order means anything
  };
  std::vector<Entry> list() const;
  void remove(const std::string& name) const;

 private:
  std::string path_;
  Descriptor folder_;
};

// A private file among the machine's temporary ones, for reading and writing. It is made if need be.
Descriptor open_temporary_file(const std::string& name);

// Where the system has programs keep this user's caches. Empty if there is no such place.
std::string users_cache_folder();

}  // namespace stanpede
