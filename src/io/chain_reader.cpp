#include "io/chain_reader.hpp"

#include <fmt/core.h>

#include <climits>

#include "io/arrow_reader.hpp"
#include "io/csv_reader.hpp"
#include "io/text.hpp"
#include "support/arithmetic.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"

namespace stanpede::io {
namespace {

std::vector<std::string> chain_files_in(const std::string& folder) {
  std::vector<std::string> files;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with('.') &&
        (name.ends_with(".csv") || name.ends_with(".CSV") || name.ends_with(".arrow"))) {
      files.push_back(join_path(folder, name));
    }
  }
  if (files.empty()) throw InputError(fmt::format("the folder '{}' has no .csv or .arrow file", folder));
  return files;
}

std::unique_ptr<ChainReader> open_chain(const std::string& path, LeadingRows leading, int stride) {
  if (is_arrow_file(path)) return std::make_unique<ArrowReader>(path, leading, stride);
  return std::make_unique<CsvReader>(path, leading, stride);
}

// The number in "Elapsed Time: 1.5 seconds (Warm-up)", if the comment ends so.
std::optional<double> seconds_of(std::string_view comment, std::string_view ending) {
  if (!comment.ends_with(ending)) return std::nullopt;
  comment.remove_suffix(ending.size());
  return parse_number(comment.substr(comment.find_last_of(" :") + 1));
}

// A spreadsheet puts quotes around a comment, and commas after it.
void take_comment(std::string_view line, ChainFacts& facts) {
  constexpr std::string_view kDefault = "(Default)";
  line = line.substr(0, line.find_last_not_of(" \r,\"") + 1);
  line.remove_prefix(line.find('#') + 1);
  if (line.ends_with(kDefault)) line.remove_suffix(kDefault.size());
  if (const size_t equals = line.find('='); equals != std::string_view::npos) {
    facts.settings.emplace(trim_spaces(line.substr(0, equals)), trim_spaces(line.substr(equals + 1)));
  }
  facts.warmup_seconds = seconds_of(line, " seconds (Warm-up)").value_or(facts.warmup_seconds);
  facts.sampling_seconds = seconds_of(line, " seconds (Sampling)").value_or(facts.sampling_seconds);
}

}  // namespace

void ChainFacts::take_comments(std::string_view comments) {
  for (const std::string_view line : split(comments, '\n')) take_comment(line, *this);
}

std::string_view ChainFacts::text(const std::string& key) const {
  const auto entry = settings.find(key);
  return entry == settings.end() ? std::string_view() : entry->second;
}

std::optional<int> ChainFacts::count(const std::string& key) const {
  const std::optional<double> value = parse_number(text(key));
  return value >= 1 && value <= INT_MAX ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

int64_t ChainFacts::leading_rows() const {
  if (text("method") == "variational") return 1;
  const bool saved = text("save_warmup") == "true" || text("save_warmup") == "1";
  if (!saved || text("algorithm") == "fixed_param") return 0;
  return divide_up(count("num_warmup").value_or(0), count("thin").value_or(1));
}

void ChainReader::share_columns(const ChainReader& other) {
  if (columns() == other.columns()) facts_.columns = other.facts_.columns;
}

ChainReaders open_chains(const std::vector<std::string>& paths, LeadingRows leading, int stride) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const std::vector<std::string> found = is_folder(path) ? chain_files_in(path) : std::vector{path};
    files.insert(files.end(), found.begin(), found.end());
  }
  if (files.empty()) throw InputError("there is no file of draws to read");
  ChainReaders readers(files.size());
  readers.front() = open_chain(files.front(), leading, stride);
  for_each_in_parallel(files.size() - 1, available_cores(), [&](size_t i) {
    readers[i + 1] = open_chain(files[i + 1], leading, stride);
    readers[i + 1]->share_columns(*readers.front());
  });
  return readers;
}

}  // namespace stanpede::io
