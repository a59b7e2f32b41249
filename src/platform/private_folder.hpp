// Files that no other user can have written, or can change.
#pragma once

#include <string>
#include <utility>

namespace stanpede {

// An open file or folder, or none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// The folder at `path` if it is this user's and nobody else may write there; otherwise such a folder inside
// it. Missing folders are made. None if that fails.
Descriptor open_private_folder(const std::string& path);

// Takes the flags of open(2). None unless it is a plain file of this user's that nobody else may write.
Descriptor open_private_file(const Descriptor& folder, const std::string& name, int flags);

// The same for this user's folder among the machine's temporary files.
Descriptor open_temporary_file(const std::string& name);

}  // namespace stanpede
