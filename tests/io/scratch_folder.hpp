#pragma once

#include <filesystem>
#include <random>
#include <string>

#include "platform/files.hpp"
#include "support/errors.hpp"

namespace stanpede {

// An empty folder, which is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() { ensure(make_folder(path_), "no scratch folder could be made"); }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string path(const std::string& name = ".") const { return join_path(path_, name); }

  // Gives the file's path.
  std::string write(const std::string& name, std::string_view text) const {
    write_file(path(name), text);
    return path(name);
  }

 private:
  std::string path_ =
      (std::filesystem::temp_directory_path() / ("stanpede-test-" + std::to_string(std::random_device()())))
          .string();
};

}  // namespace stanpede
