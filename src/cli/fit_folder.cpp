#include "cli/fit_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace stanpede::cli {
namespace {

constexpr std::string_view kPrefix = "chain-";
constexpr std::array<std::string_view, 4> kEndings = {".csv", ".csv.uncut", "_config.json", "_metric.json"};

bool names_chain(std::string_view name) {
  const size_t end = name.find_first_not_of("0123456789", kPrefix.size());
  return name.starts_with(kPrefix) && end > kPrefix.size() && end < name.size() &&
         std::find(kEndings.begin(), kEndings.end(), name.substr(end)) != kEndings.end();
}

std::vector<std::string> chain_files(const std::string& folder) {
  std::vector<std::string> names = is_folder(folder) ? list_folder(folder) : std::vector<std::string>();
  std::erase_if(names, [](const std::string& name) { return !names_chain(name); });
  return names;
}

std::string default_folder(const SampleArguments& arguments) {
  const std::string first = file_stem(arguments.model.program) + "-fit";
  std::string folder = first;
  for (int number = 2; !arguments.overwrite && path_exists(folder); ++number) {
    folder = fmt::format("{}-{}", first, number);
  }
  return folder;
}

}  // namespace

std::string choose_fit_folder(const SampleArguments& arguments) {
  std::string folder = arguments.output.empty() ? default_folder(arguments) : arguments.output;
  if (path_exists(folder) && !is_folder(folder)) {
    throw InputError(
        fmt::format("'{}' is a file, but --output names a folder, which gets a file for each chain", folder));
  }
  if (!arguments.overwrite && !chain_files(folder).empty()) {
    throw InputError(
        fmt::format("'{}' holds the draws of an earlier run\nChoose another --output, or add --overwrite to "
                    "replace them.",
                    folder));
  }
  return folder;
}

void prepare_fit_folder(const std::string& folder, bool overwrite) {
  make_folder(folder);
  if (!overwrite) return;
  for (const std::string& name : chain_files(folder)) remove_file(join_path(folder, name));
}

std::string chain_file_name(int chain, ChainFile kind) {
  return fmt::format("{}{}{}", kPrefix, chain, kEndings[static_cast<size_t>(kind)]);
}

}  // namespace stanpede::cli
