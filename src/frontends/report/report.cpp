#include "frontends/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitting/summary/summary_table.hpp"
#include "fitting/version.hpp"
#include "frontends/report/plots.hpp"
#include "io/file_window.hpp"
#include "io/json_writer.hpp"
#include "io/run_record.hpp"

namespace stanpede::report {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr std::string_view kPlaceOfFit = "FIT_AS_JSON";

using Column = std::vector<double>;

// Takes what it needs of each column as the summary passes over them.
class Gatherer {
 public:
  Gatherer(const ReportOptions& options, bool nested) : options_(options), nested_(nested) {}

  void take(const fitting::Quantity& quantity, std::span<const double> draws, int chains) {
    chains_ = chains;
    draws_ = static_cast<int>(draws.size() / chains);
    if (quantity.column == "lp__") log_density_ = {rows_++, quantity};
    if (quantity.column.ends_with("__")) {
      own_[quantity.column].assign(draws.begin(), draws.end());
    } else {
      plots().offer(rows_++, quantity, draws, nested_);
    }
  }

  std::string plots_json() {
    if (log_density_) plots().offer(log_density_->first, log_density_->second, own_["lp__"], nested_);
    return fmt::format(R"("selection": {}, "plots": {}, "energy": {})", plots().selection().json(),
                       plots().json(), energy_json());
  }

  std::string chain_json(int chain, const io::ChainFacts& facts, const fitting::FitSummary& fit) {
    const auto mean = [&](const char* name) {
      const Column& column = own_[name];
      if (column.empty()) return io::json_number(NAN);
      const std::span draws = std::span(column).subspan(static_cast<size_t>(chain) * draws_, draws_);
      return io::json_number(std::reduce(draws.begin(), draws.end()) / draws_);
    };
    const auto count = [&](const char* name, int64_t value) {
      return io::json_number(own_[name].empty() ? NAN : static_cast<double>(value));
    };
    const io::TransitionCounts& counts = fit.by_chain[chain];
    return fmt::format(
        R"({{"stepSize": {}, "acceptance": {}, "gradients": {}, "divergences": {}, "deepest": {}, )"
        R"("energyFraction": {}, "warmupSeconds": {}, "samplingSeconds": {}}})",
        mean("stepsize__"), mean("accept_stat__"), mean("n_leapfrog__"),
        count("divergent__", counts.divergences), count("treedepth__", counts.at_max_depth),
        io::json_number(counts.energy_fraction), io::json_number(facts.warmup_seconds),
        io::json_number(facts.sampling_seconds));
  }

 private:
  // It needs divergent__, which comes before the model's columns, though after lp__.
  PlotChooser& plots() {
    if (!plots_) plots_.emplace(Selection(chains_, draws_, own_["divergent__"]), options_.plotted);
    return *plots_;
  }

  // The steps are taken here, since the page may lack the neighbours of the draws that it has.
  std::string energy_json() {
    Column levels = own_["energy__"];
    if (levels.empty() || draws_ < 3) return "null";
    Column steps(levels.size());
    for (size_t first = 0; first < levels.size(); first += draws_) {
      const std::span chain = std::span(levels).subspan(first, draws_);
      std::adjacent_difference(chain.begin(), chain.end(), &steps[first]);
      steps[first] = steps[first + 1];
      const double mean = std::reduce(chain.begin(), chain.end()) / draws_;
      if (!std::isfinite(mean)) return "null";
      for (double& level : chain) level -= mean;
    }
    const Selection& selection = plots().selection();
    return fmt::format(R"({{"levels": {}, "steps": {}}})", selection.pack(levels, 0, 1),
                       selection.pack(steps, 0, 1));
  }

  const ReportOptions& options_;
  bool nested_;
  int chains_ = 0;
  int draws_ = 0;
  size_t rows_ = 0;
  std::map<std::string, Column> own_;  // the algorithm's columns
  std::optional<std::pair<size_t, fitting::Quantity>> log_density_;
  std::optional<PlotChooser> plots_;
};

std::string table_json(const fitting::FitSummary& fit) {
  const auto row_json = [&](const fitting::Quantity& quantity) {
    std::string line;
    for (const std::string& cell : fitting::table_row(quantity, fit.nested)) line += cell + '|';
    return io::json_string(line);
  };
  return io::json_list(fit.quantities, row_json, ",\n");
}

// For each row that fails a check: its place, and whether each of its last three figures does.
std::string flags_json(const fitting::FitSummary& fit) {
  std::vector<std::string> flags;
  for (size_t row = 0; fit.from_chains && row < fit.quantities.size(); ++row) {
    const inference::Summary& summary = fit.quantities[row].summary;
    const bool bulk = summary.ess_bulk < fitting::kLeastEffectiveDraws;
    const bool tail = summary.ess_tail < fitting::kLeastEffectiveDraws;
    const bool r_hat = (fit.nested ? summary.nested_r_hat : summary.r_hat) > fitting::kHighestRHat;
    if (bulk || tail || r_hat) flags.push_back(fmt::format("[{},{:d},{:d},{:d}]", row, bulk, tail, r_hat));
  }
  return io::json_list(flags, std::identity(), ",");
}

std::string settings_json(const io::ChainFacts& facts) {
  std::string members;
  for (const std::string key :
       {"model", "method", "algorithm", "file", "seed", "num_warmup", "thin", "delta", "max_depth",
        "start_datetime", "stanc_version", "stanpede_device", "stanpede_device_name"}) {
    members += fmt::format(R"({}"{}": {})", members.empty() ? "" : ", ", key,
                           io::json_string(io::unescape_setting(facts.text(key))));
  }
  return "{" + members + "}";
}

std::string notes_json(const fitting::FitNotes& notes) {
  return fmt::format(R"({{"program": {}, "loadSeconds": {}, "runSeconds": {}}})",
                     io::json_string(notes.program), io::json_number(notes.load_seconds),
                     io::json_number(notes.run_seconds));
}

fitting::Verdict judge(const fitting::FitSummary& fit, const std::vector<fitting::Warning>& warnings) {
  fitting::Verdict verdict = fitting::verdict_of(warnings);
  if (fit.from_chains || verdict.trust == fitting::Trust::Unsound) return verdict;
  return {
      fitting::Trust::Rough,
      "Use this fit with care: it approximates the posterior, and only a fit by sampling can show how well."};
}

// Without a "<", no text can end the element that holds the JSON.
std::string page_with(std::string_view json) {
  const size_t place = kPage.find(kPlaceOfFit);
  std::string page(kPage.substr(0, place));
  for (const char c : json) page += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return page.append(kPage.substr(place + kPlaceOfFit.size()));
}

}  // namespace

Report make_report(io::ChainReaders chains, const ReportOptions& options) {
  std::vector<io::ChainFacts> facts;
  for (const auto& chain : chains) {
    if (chain->draws() > 0) facts.push_back(chain->facts());
  }
  Gatherer gatherer(options, fitting::are_nested(chains));
  const fitting::FitSummary fit =
      fitting::summarize_fit(std::move(chains), options.threads, std::bind_front(&Gatherer::take, &gatherer));
  std::vector<fitting::Warning> warnings = fitting::fit_warnings(fit, options.spelling);
  warnings.insert(warnings.end(), options.notes.warnings.begin(), options.notes.warnings.end());
  const fitting::Verdict verdict = judge(fit, warnings);

  std::vector<std::string> chain_figures(fit.chains);
  for (int chain = 0; chain < fit.chains; ++chain)
    chain_figures[chain] = gatherer.chain_json(chain, facts[chain], fit);
  const std::string json = fmt::format(
      R"({{"trust": "{}", "verdict": {}, "warnings": {},
"limits": {{"rHat": {}, "effectiveDraws": {}, "energyFraction": {}}},
"energyFraction": {}, "energyOfMedian": {},
"version": "{}", "settings": {}, "notes": {},
"fromChains": {}, "nested": {}, "draws": {}, "chains": {},
"table": {}, "flags": {},
{}}})",
      fitting::trust_name(verdict.trust), io::json_string(verdict.sentence),
      io::json_list(warnings, fitting::warning_json), fitting::kHighestRHat, fitting::kLeastEffectiveDraws,
      fitting::kLeastEnergyFraction, io::json_number(fitting::judged_energy_fraction(fit)),
      fitting::judges_median_energy(fit), fitting::version(), settings_json(facts.front()),
      notes_json(options.notes), fit.from_chains, fit.nested, fit.draws,
      io::json_list(chain_figures, std::identity()), table_json(fit), flags_json(fit), gatherer.plots_json());
  return {page_with(json), verdict};
}

bool is_report(const std::string& path) {
  const std::string_view start = kPage.substr(0, kPage.find("<html"));
  return io::FileWindow(path).view(0, std::ssize(start)) == start;
}

}  // namespace stanpede::report
