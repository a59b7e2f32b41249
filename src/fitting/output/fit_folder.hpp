// The folder that holds a fit: chain-1.csv and so on. Nothing else in it is touched here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/safe_files.hpp"
#include "support/archive.hpp"

namespace stanpede::fitting {

struct FolderRequest {
  std::string wanted;  // if empty, a new folder that is named after the program and the ending
  std::string program;
  std::string ending = "fit";
  bool overwrite = false;
  bool resume = false;              // then the folder so named is the newest, not a new one
  std::vector<std::string> inputs;  // none of which may be replaced
};

// One run's hold on a folder. Both steps throw InputError if another run has it, or if it has results that
// may not be replaced.
class FitFolder {
 public:
  // Changes no result, and makes no folder.
  explicit FitFolder(FolderRequest request);

  // Once the inputs are known to be sound: makes the folder, and unless the run resumes, removes its results.
  void claim();

  const std::string& path() const { return path_; }
  std::string checkpoint_path() const;
  std::string chain_path(int id, std::string_view ending) const;
  static std::string chain_name(int id, std::string_view ending);
  static bool names_chain(std::string_view name);

  bool resumes() const { return resumes_; }
  // What it resumes from. It may be large, so whoever is the last to need it takes it.
  std::optional<Archive> checkpoint;

 private:
  void protect_inputs() const;
  void lock_and_check();

  FolderRequest request_;
  std::string path_;
  std::optional<LockFile> lock_;
  bool resumes_ = false;
};

}  // namespace stanpede::fitting
