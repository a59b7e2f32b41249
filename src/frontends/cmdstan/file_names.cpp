#include "frontends/cmdstan/file_names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cmdstan/text.hpp"
#include "platform/files.hpp"
#include "platform/names.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

// A comma may also be part of a name, so those that follow an ending are tried first.
std::vector<std::string> listed_names(const std::string& given, int chains) {
  if (chains == 1) return {given};
  const std::vector<std::string> parts = split_at(',', given);
  std::vector<std::string> names = {parts.front()};
  for (size_t i = 1; i < parts.size(); ++i) {
    if (names.back().ends_with(ending_of(given))) {
      names.push_back(parts[i]);
    } else {
      names.back() += "," + parts[i];
    }
  }
  if (std::ssize(names) == chains || (names.size() == 1 && std::ssize(parts) != chains)) return names;
  if (names.size() == 1 && name_part(given).find(',') == std::string::npos && is_folder(folder_part(given))) {
    return names;
  }
  if (std::ssize(parts) == chains) return parts;
  throw UsageError(fmt::format("'{}' lists {} files, but {} are needed, one for each chain.", given,
                               names.size(), chains));
}

}  // namespace

std::string_view ending_of(std::string_view path) {
  const std::string_view name = name_part(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 || dot + 1 == name.size() ? "" : name.substr(dot);
}

std::string with_ending(std::string_view path, std::string_view ending) {
  return fmt::format("{}{}", path.substr(0, path.size() - ending_of(path).size()), ending);
}

void refuse_stan_file(const std::string& output) {
  const std::string file = without_links(output);
  if (is_plain_file(file) && (file.ends_with(".stan") || file.ends_with(".stanfunctions")))
    throw UsageError(fmt::format("'{}' holds Stan code. Give the output another name.", output));
}

std::vector<std::string> chain_file_names(const std::string& given, int chains, int first_id,
                                          std::string_view tag) {
  std::vector<std::string> names = listed_names(given, chains);
  const bool is_pattern = std::ssize(names) < chains;
  names.resize(chains, given);
  for (int chain = 0; chain < chains; ++chain) {
    const std::string number = is_pattern ? fmt::format("_{}", first_id + chain) : "";
    names[chain] = with_ending(names[chain], fmt::format("{}{}{}", tag, number, ending_of(names[chain])));
  }
  return names;
}

std::vector<std::string> input_file_names(const std::string& given, int chains, int first_id) {
  std::vector<std::string> names = chain_file_names(given, chains, first_id);
  if (!std::ranges::all_of(names, path_exists) && path_exists(given)) return {given};
  return names;
}

std::vector<std::string> csv_file_names(const std::string& given, int chains, int first_id,
                                        std::string_view tag) {
  std::vector<std::string> names = chain_file_names(given, chains, first_id, tag);
  for (std::string& name : names) {
    if (name_part(given).empty() || name_part(given) == "." || given.ends_with("..")) {
      throw UsageError(fmt::format("'{}' is not the name of a file to write.", given));
    }
    if (ending_of(name).empty()) name += ".csv";
  }
  return names;
}

}  // namespace stanpede::cmdstan
