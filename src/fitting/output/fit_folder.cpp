#include "fitting/output/fit_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "fitting/output/fit_notes.hpp"
#include "model/distributed/rank_group.hpp"
#include "platform/files.hpp"
#include "platform/launchers.hpp"
#include "platform/programs.hpp"
#include "support/errors.hpp"

namespace stanpede::fitting {
namespace {

constexpr const char* kCheckpointFile = "stanpede-checkpoint.bin";
constexpr const char* kLockFile = ".stanpede-lock";
constexpr std::string_view kPrefix = "chain-";
constexpr std::array<std::string_view, 7> kEndings = {
    ".csv", ".csv.uncut", ".arrow", ".arrow.uncut", ".arrow.draft", "_config.json", "_metric.json"};

// Without the checkpoint.
std::vector<std::string> results_in(const std::string& folder) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names,
                [](const std::string& name) { return !FitFolder::names_chain(name) && name != kNotesFile; });
  return names;
}

std::string default_folder(const FolderRequest& request) {
  const std::string first = fmt::format("{}-{}", file_stem(request.program), request.ending);
  std::string folder = first;
  std::string newest = first;
  for (int number = 2; (request.resume || !request.overwrite) && path_exists(folder); ++number)
    newest = std::exchange(folder, fmt::format("{}-{}", first, number));
  return request.resume ? newest : folder;
}

}  // namespace

FitFolder::FitFolder(FolderRequest request)
    : request_(std::move(request)),
      path_(request_.wanted.empty() ? default_folder(request_) : request_.wanted) {
  if (model::is_follower() || !path_exists(path_)) return;
  if (!is_folder(path_)) {
    throw InputError(
        fmt::format("'{}' is a file, but --output names a folder, which gets a file for each chain", path_));
  }
  protect_inputs();
  resumes_ = request_.resume && path_exists(checkpoint_path());
  lock_and_check();
  if (resumes_) checkpoint = Archive::to_restore(read_text_file(checkpoint_path()), checkpoint_path());
}

void FitFolder::claim() {
  if (!lock_) {
    // Runs that began together have chosen one name.
    const bool must_be_new = request_.wanted.empty() && !request_.overwrite && !request_.resume;
    while (!make_folder(path_) && must_be_new) path_ = default_folder(request_);
    lock_and_check();
  }
  if (resumes_) return;
  remove_file(checkpoint_path());
  for (const std::string& name : results_in(path_)) remove_file(join_path(path_, name));
}

void FitFolder::protect_inputs() const {
  for (const std::string& name : results_in(path_)) {
    for (const std::string& input : request_.inputs) {
      if (is_same_file(input, join_path(path_, name)))
        throw UsageError(fmt::format("'{}' would be both read and written\nChoose another --output.", input));
    }
  }
}

void FitFolder::lock_and_check() {
  if (!lock_.emplace(join_path(path_, kLockFile)).is_held()) {
    throw InputError(
        fmt::format("another run is writing to '{}'\nWait until it ends, or choose another --output.{}",
                    path_, foreign_launcher_hint()));
  }
  if (resumes_ || request_.overwrite) return;
  if (path_exists(checkpoint_path())) {
    throw InputError(fmt::format(
        "'{}' holds an earlier run\nChoose another --output, add --overwrite to replace it, or go "
        "on with it by 'sample --resume'.",
        path_));
  }
  if (!results_in(path_).empty()) {
    throw InputError(fmt::format(
        "'{}' holds the draws of an earlier run{}\nChoose another --output, or add --overwrite to "
        "replace them.",
        path_, request_.resume ? ", but no checkpoint to resume from" : ""));
  }
}

std::string FitFolder::checkpoint_path() const { return join_path(path_, kCheckpointFile); }

std::string FitFolder::chain_name(int id, std::string_view ending) {
  return fmt::format("{}{}{}", kPrefix, id, ending);
}

bool FitFolder::names_chain(std::string_view name) {
  const size_t end = name.find_first_not_of("0123456789", kPrefix.size());
  return name.starts_with(kPrefix) && end > kPrefix.size() && end < name.size() &&
         std::find(kEndings.begin(), kEndings.end(), name.substr(end)) != kEndings.end();
}

std::string FitFolder::chain_path(int id, std::string_view ending) const {
  return join_path(path_, chain_name(id, ending));
}

}  // namespace stanpede::fitting
