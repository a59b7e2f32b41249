// Libraries that are opened at run time, so that one binary starts on machines that lack them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stanpede {

// It stays loaded until the process ends: drivers start threads, and cannot be unloaded safely.
class SharedLibrary {
 public:
  // Takes a path, or a bare name for the system to look up.
  static std::optional<SharedLibrary> open(const std::string& path);

  // One that came with stanpede, and lies beside it. Throws DeviceError.
  static SharedLibrary open_own(const std::string& name);

  // The system's reason why the last `open` on this thread gave nothing.
  static std::string last_failure();

  const std::string& path() const { return path_; }

  // Throws DeviceError if the library lacks the function.
  template <typename Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(address_of(name));
  }

 private:
  SharedLibrary(std::string path, void* handle) : path_(std::move(path)), handle_(handle) {}
  void* find(const char* name) const;
  void* address_of(const char* name) const;

  std::string path_;
  void* handle_;
};

// The existing paths that match a shell pattern, sorted. It may start with "~", or with "$NAME" for an
// environment variable; nothing matches if that is not set.
std::vector<std::string> paths_matching(const std::string& pattern);

// The file that holds this code, with links resolved: the program, or a shared library.
std::string own_code_path();

// A pattern for just that file's folder.
std::string own_folder_pattern();

}  // namespace stanpede
