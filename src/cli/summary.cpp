#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/fit_report.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace stanpede::cli {
namespace {

std::vector<std::string> csv_files_in(const std::string& folder) {
  std::vector<std::string> files;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with('.') && (name.ends_with(".csv") || name.ends_with(".CSV"))) {
      files.push_back(join_path(folder, name));
    }
  }
  if (files.empty()) throw InputError(fmt::format("the folder '{}' has no .csv file", folder));
  return files;
}

}  // namespace

void summary(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const std::vector<std::string> found = is_folder(path) ? csv_files_in(path) : std::vector{path};
    files.insert(files.end(), found.begin(), found.end());
  }
  print_fit_report(summarize_fit(files, available_cores()), SIZE_MAX);
}

}  // namespace stanpede::cli
