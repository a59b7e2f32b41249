// bin/stansummary, with CmdStan's options and columns.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitting/summary/fit_summary.hpp"
#include "frontends/cmdstan/fit_tools.hpp"
#include "frontends/cmdstan/text.hpp"
#include "inference/diagnostics/quantile.hpp"
#include "io/csv_reader.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "platform/terminal.hpp"
#include "platform/threads.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

using Numbers = std::vector<double>;
using Table = std::vector<std::vector<std::string>>;

constexpr std::string_view kUsage = R"(Usage: stansummary [OPTIONS] FILE.csv...
  -s, --sig_figs=N         Significant digits: 2 on the screen and 6 in a file, unless given
  -p, --percentiles=LIST   The percentiles to show: 5,50,95 unless given
  -i, --include_param=NAME Shows only this variable or element, and others so named
  -a, --autocorr=K         Also shows the autocorrelations of chain K
  -c, --csv_filename=FILE  Also writes the table to a new file
)";

struct Options {
  std::vector<std::string> files;
  int digits = 0;  // if given
  Numbers percentiles = {5, 50, 95};
  std::vector<std::string> names;
  int autocorrelated_chain = 0;  // from 1
  std::string csv_file;
};

double number_within(std::string_view text, double least, double most, std::string_view option) {
  const double number = io::parse_number(io::trim_spaces(text)).value_or(NAN);
  if (number >= least && number <= most) return number;
  throw UsageError(
      fmt::format("{} takes numbers from {} to {}, not {}.", option, least, most, io::quote_briefly(text)));
}

void take_option(const std::string& name, const std::string& value, Options& options) {
  if (name == "-s" || name == "--sig_figs") {
    options.digits = static_cast<int>(number_within(value, 1, 18, name));
  } else if (name == "-p" || name == "--percentiles") {
    options.percentiles.clear();
    if (io::trim_spaces(value).empty()) return;
    for (const std::string& part : split_at(',', value))
      options.percentiles.push_back(number_within(part, 0, 100, name));
  } else if (name == "-i" || name == "--include_param") {
    options.names.push_back(value);
  } else if (name == "-a" || name == "--autocorr") {
    options.autocorrelated_chain = static_cast<int>(number_within(value, 1, INT32_MAX, name));
  } else if (name == "-c" || name == "--csv_filename") {
    options.csv_file = value;
  } else {
    throw UsageError(fmt::format("stansummary has no option {}.\n{}", io::quote_briefly(name), kUsage));
  }
}

Options read_options(const std::vector<std::string>& words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool is_long = word.starts_with("--");
    const size_t end = is_long ? word.find('=') : 2;
    if (!word.starts_with('-')) {
      options.files.push_back(word);
    } else if (end < word.size()) {
      take_option(word.substr(0, end), word.substr(is_long ? end + 1 : end), options);
    } else if (++i < words.size()) {
      take_option(word, words[i], options);
    } else {
      throw UsageError(fmt::format("{} needs a value.\n{}", io::quote_briefly(word), kUsage));
    }
  }
  if (options.files.empty()) throw UsageError(std::string(kUsage));
  return options;
}

double quantile(const Numbers& sorted, double probability) {
  return inference::quantile(sorted.size(), probability, [&](size_t rank) { return sorted[rank]; });
}

// The median absolute deviation, scaled to a normal's sd, and then the percentiles.
Numbers order_statistics(std::span<const double> draws, const Numbers& percentiles) {
  constexpr double kNormalScale = 1.4826;
  Numbers figures(1 + percentiles.size(), NAN);
  if (std::ranges::any_of(draws, [](double x) { return std::isnan(x); })) return figures;
  Numbers sorted(draws.begin(), draws.end());
  std::ranges::sort(sorted);
  for (size_t i = 0; i < percentiles.size(); ++i) figures[i + 1] = quantile(sorted, percentiles[i] / 100);
  const double median = quantile(sorted, 0.5);
  if (!std::isfinite(median)) return figures;
  for (double& x : sorted) x = std::abs(x - median);
  std::ranges::sort(sorted);
  figures[0] = kNormalScale * quantile(sorted, 0.5);
  return figures;
}

Numbers autocorrelations(std::span<const double> draws) {
  constexpr size_t kMostLags = 250;
  Numbers centred(draws.begin(), draws.end());
  const double mean = std::reduce(draws.begin(), draws.end()) / static_cast<double>(draws.size());
  for (double& x : centred) x -= mean;
  const auto product = [&](size_t lag) {
    return std::inner_product(centred.begin() + static_cast<ptrdiff_t>(lag), centred.end(), centred.begin(),
                              0.0);
  };
  Numbers correlations(std::min(draws.size() / 4, kMostLags) + 1);
  const double whole = product(0);
  for (size_t lag = 0; lag < correlations.size(); ++lag) correlations[lag] = product(lag) / whole;
  return correlations;
}

// Whole digits are never dropped on the screen: 1234, not 1.2e+03.
std::string figure(double value, int digits, bool on_screen) {
  if (!std::isfinite(value)) return io::format_number(value);
  if (on_screen && std::abs(value) >= std::pow(10, digits - 1) && std::abs(value) < 1e7)
    return fmt::format("{:.0f}", value);
  return on_screen ? fmt::format("{:#.{}g}", value, digits) : fmt::format("{:.{}g}", value, digits);
}

std::string aligned(const Table& table) {
  std::vector<size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    text += fmt::format("{:<{}}", row.front(), widths.front());
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("{:>{}}", row[i], widths[i] + 2);
    text += '\n';
  }
  return text;
}

class Summary {
 public:
  explicit Summary(const Options& options) : options_(options) {
    io::ChainReaders readers = io::open_chains(options.files);
    model_ = readers.front()->facts().text("model");
    for (const auto& reader : readers) seconds_ += reader->facts().sampling_seconds;
    check_choices(*readers.front(), std::ssize(readers));
    fit_ = fitting::summarize_fit(std::move(readers), available_cores(),
                                  std::bind_front(&Summary::take_column, this));
  }

  std::string screen() const {
    std::string text = fmt::format(
                           "Inference for Stan model: {}\n{} chains: each with {} draws.\nSampling took {} "
                           "seconds in all.\n\n",
                           model_, fit_.chains, fit_.draws, figure(seconds_, 2, true)) +
                       aligned(table(options_.digits > 0 ? options_.digits : 2, true));
    if (options_.autocorrelated_chain == 0) return text;
    return text + fmt::format("\nThe autocorrelations of chain {}:\n\n", options_.autocorrelated_chain) +
           aligned(lag_table());
  }

  std::string csv() const {
    std::string text;
    for (const auto& row : table(options_.digits > 0 ? options_.digits : 6, false)) {
      text += text.empty() ? "name" : '"' + row.front() + '"';
      for (size_t i = 1; i < row.size(); ++i) text += ',' + row[i];
      text += '\n';
    }
    return text;
  }

 private:
  struct Row {
    std::string column;
    inference::Summary summary;
    Numbers order_statistics;
    Numbers autocorrelations;
  };

  static bool is_named(const std::string& column, const std::string& name) {
    return name == io::variable_name(column) || name == column || name == io::display_name(column);
  }

  void check_choices(const io::ChainReader& first, ptrdiff_t chains) const {
    for (const std::string& name : options_.names) {
      if (std::ranges::any_of(first.columns(),
                              [&](const std::string& column) { return is_named(column, name); }))
        continue;
      throw UsageError(fmt::format("'{}' has no variable {}.", first.facts().name, io::quote_briefly(name)));
    }
    if (options_.autocorrelated_chain > chains)
      throw UsageError(fmt::format("there is no chain {}.", options_.autocorrelated_chain));
  }

  void take_column(const fitting::Quantity& quantity, std::span<const double> draws, int chains) {
    const std::string& column = quantity.column;
    const bool is_own = column.ends_with("__");
    if (!is_own && !options_.names.empty() &&
        std::ranges::none_of(options_.names,
                             [&](const std::string& name) { return is_named(column, name); })) {
      return;
    }
    const size_t length = draws.size() / chains;
    Row row{.column = column,
            .summary = quantity.summary,
            .order_statistics = order_statistics(draws, options_.percentiles)};
    if (is_own) row.summary = inference::Summarizer(chains, static_cast<int>(length)).summarize(draws);
    if (const int chain = std::min(options_.autocorrelated_chain, chains); chain > 0) {
      row.autocorrelations = autocorrelations(draws.subspan((chain - 1) * length, length));
    }
    rows_.push_back(std::move(row));
  }

  Table table(int digits, bool on_screen) const {
    Table table = {{"", "Mean", "MCSE", "StdDev", "MAD"}};
    for (const double percentile : options_.percentiles)
      table[0].push_back(io::format_number(percentile) + "%");
    table[0].insert(table[0].end(), {"ESS_bulk", "ESS_tail", "ESS_bulk/s", "R_hat"});
    for (const Row& row : rows_) {
      const inference::Summary& s = row.summary;
      Numbers figures = {s.mean, s.mcse, s.sd};
      figures.insert(figures.end(), row.order_statistics.begin(), row.order_statistics.end());
      figures.insert(figures.end(), {s.ess_bulk, s.ess_tail, seconds_ > 0 ? s.ess_bulk / seconds_ : NAN});
      table.push_back({io::display_name(row.column)});
      for (const double value : figures) table.back().push_back(figure(value, digits, on_screen));
      // Two digits would hide what R-hat is read for.
      table.back().push_back(figure(s.r_hat, on_screen ? std::max(digits, 3) : digits, on_screen));
    }
    return table;
  }

  Table lag_table() const {
    Table table = {{"Lag"}};
    for (const Row& row : rows_) {
      table[0].push_back(io::display_name(row.column));
      for (size_t lag = 0; lag < row.autocorrelations.size(); ++lag) {
        if (table.size() == lag + 1) table.push_back({std::to_string(lag)});
        table[lag + 1].push_back(fmt::format("{:.2f}", row.autocorrelations[lag]));
      }
    }
    return table;
  }

  const Options& options_;
  std::string model_;
  double seconds_ = 0;
  fitting::FitSummary fit_;
  std::vector<Row> rows_;
};

}  // namespace

void run_stansummary(const std::vector<std::string>& words) {
  if (std::ranges::any_of(words, [](const std::string& word) { return word == "-h" || word == "--help"; })) {
    return write_output(kUsage);
  }
  const Options options = read_options(words);
  const Summary summary(options);
  if (!options.csv_file.empty()) create_new_file(options.csv_file, summary.csv());
  write_output(summary.screen());
}

}  // namespace stanpede::cmdstan
