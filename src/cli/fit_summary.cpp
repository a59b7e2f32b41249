#include "cli/fit_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "inference/mixing.hpp"
#include "io/csv_reader.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/threads.hpp"

namespace stanpede::cli {
namespace {

constexpr size_t kBlockValues = size_t{1} << 22;

void for_each_in_parallel(size_t count, int threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  run_on_threads(static_cast<int>(std::min<size_t>(threads, count)), [&](int) {
    for (size_t index = next++; index < count; index = next++) work(index);
  });
}

void require_same_columns(const io::CsvReader& first, const io::CsvReader& other) {
  const std::vector<std::string>& ours = first.columns();
  const std::vector<std::string>& theirs = other.columns();
  if (ours == theirs) return;
  const auto [wanted, found] = std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end());
  throw InputError(fmt::format(
      "'{}' and '{}' are not chains of one fit: column {} is {} in one and {} in the other", first.path(),
      other.path(), wanted - ours.begin() + 1, wanted == ours.end() ? "missing" : io::quote_briefly(*wanted),
      found == theirs.end() ? "missing" : io::quote_briefly(*found)));
}

bool is_summarized(const std::string& column) { return column == "lp__" || !column.ends_with("__"); }

// Numbered from 0. Empty unless every chain has a group, and there are several, with two chains each on
// average.
std::vector<int> start_groups(const std::vector<io::CsvReader>& readers) {
  std::map<int, int> numbers;
  std::vector<int> groups;
  for (const io::CsvReader& reader : readers) {
    if (!reader.start_group()) return {};
    groups.push_back(numbers.emplace(*reader.start_group(), numbers.size()).first->second);
  }
  return numbers.size() > 1 && groups.size() >= 2 * numbers.size() ? groups : std::vector<int>();
}

class FitReader {
 public:
  FitReader(const std::vector<std::string>& files, int threads) : threads_(threads) {
    for (const std::string& file : files) {
      const io::CsvReader& reader = readers_.emplace_back(file);
      require_same_columns(readers_.front(), reader);
      if (reader.draws() == 0) {
        ++fit_.empty_chains;
        readers_.pop_back();
        continue;
      }
      fit_.draws = fit_.chains++ == 0 ? reader.draws() : std::min(fit_.draws, reader.draws());
      fit_.longest_draws = std::max(fit_.longest_draws, reader.draws());
    }
    if (readers_.empty()) throw InputError(fmt::format("'{}' has no draws", files.front()));
    fit_.max_depth = readers_.front().max_depth();
  }

  FitSummary summarize() && {
    const std::vector<int> groups = start_groups(readers_);
    fit_.nested = !groups.empty();
    const inference::Summarizer summarizer(fit_.chains, fit_.draws, groups);
    const std::vector<std::string>& names = readers_.front().columns();
    const size_t width = std::max<size_t>(1, kBlockValues / column_length());
    for (size_t first = 0; first < names.size(); first += width) {
      const size_t count = std::min(width, names.size() - first);
      read_block(count);
      std::vector<inference::Summary> summaries(count);
      for_each_in_parallel(count, threads_, [&](size_t i) {
        if (is_summarized(names[first + i])) summaries[i] = summarizer.summarize(column(i));
      });
      for (size_t i = 0; i < count; ++i) take_column(names[first + i], column(i), summaries[i]);
    }
    return std::move(fit_);
  }

 private:
  size_t column_length() const { return static_cast<size_t>(fit_.chains) * fit_.draws; }
  std::span<double> column(size_t index) {
    return std::span(block_).subspan(index * column_length(), column_length());
  }
  std::span<double> chain_of(std::span<double> draws, size_t chain) const {
    return draws.subspan(chain * fit_.draws, fit_.draws);
  }

  void read_block(size_t count) {
    block_.resize(count * column_length());
    for_each_in_parallel(readers_.size(), threads_, [&](size_t chain) {
      std::vector<std::span<double>> columns(count);
      for (size_t i = 0; i < count; ++i) columns[i] = chain_of(column(i), chain);
      readers_[chain].read_columns(columns);
    });
  }

  void take_column(const std::string& name, std::span<double> draws, const inference::Summary& summary) {
    if (is_summarized(name)) {
      fit_.quantities.push_back({name, summary});
    } else if (name == "divergent__") {
      fit_.divergences = std::count(draws.begin(), draws.end(), 1.0);
    } else if (name == "treedepth__" && fit_.max_depth) {
      fit_.draws_at_max_depth =
          std::count_if(draws.begin(), draws.end(), [&](double depth) { return depth >= *fit_.max_depth; });
    } else if (name == "energy__") {
      for (int chain = 0; chain < fit_.chains; ++chain) {
        fit_.energy_fractions.push_back(inference::energy_fraction(chain_of(draws, chain)));
      }
    }
  }

  int threads_;
  std::vector<io::CsvReader> readers_;
  std::vector<double> block_;  // by column, then chain, then draw
  FitSummary fit_;
};

}  // namespace

FitSummary summarize_fit(const std::vector<std::string>& files, int threads) {
  return FitReader(files, threads).summarize();
}

}  // namespace stanpede::cli
