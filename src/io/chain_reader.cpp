#include "io/chain_reader.hpp"

#include <fmt/core.h>

#include <climits>

#include "io/csv_reader.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace stanpede::io {
namespace {

std::vector<std::string> chain_files_in(const std::string& folder) {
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

std::string_view ChainFacts::text(const std::string& key) const {
  const auto entry = settings.find(key);
  return entry == settings.end() ? std::string_view() : entry->second;
}

std::optional<int> ChainFacts::count(const std::string& key) const {
  const std::optional<double> value = parse_number(text(key));
  return value >= 1 && value <= INT_MAX ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

ChainReaders open_chains(const std::vector<std::string>& paths) {
  ChainReaders readers;
  for (const std::string& path : paths) {
    for (const std::string& file : is_folder(path) ? chain_files_in(path) : std::vector{path}) {
      readers.push_back(std::make_unique<CsvReader>(file));
    }
  }
  return readers;
}

}  // namespace stanpede::io
