#include "frontends/report/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "fitting/summary/summary_table.hpp"
#include "fitting/version.hpp"
#include "frontends/report/plots.hpp"
#include "io/csv_reader.hpp"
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

  void write_plots(io::JsonWriter& json) {
    if (log_density_) plots().offer(log_density_->first, log_density_->second, own_["lp__"], nested_);
    plots().selection().write(json.key("selection"));
    plots().write(json.key("plots"));
    write_energy(json.key("energy"));
  }

  void write_chain(io::JsonWriter& json, int chain, const io::ChainFacts& facts,
                   const fitting::FitSummary& fit) {
    const auto mean = [&](const char* name) -> double {
      const Column& column = own_[name];
      if (column.empty()) return NAN;
      const std::span draws = std::span(column).subspan(static_cast<size_t>(chain) * draws_, draws_);
      return std::reduce(draws.begin(), draws.end()) / draws_;
    };
    const auto count = [&](const char* name, int64_t value) {
      return own_[name].empty() ? NAN : static_cast<double>(value);
    };
    const io::TransitionCounts& counts = fit.by_chain[chain];
    json.object([&] {
      json.member("stepSize", mean("stepsize__"));
      json.member("acceptance", mean("accept_stat__"));
      json.member("gradients", mean("n_leapfrog__"));
      json.member("divergences", count("divergent__", counts.divergences));
      json.member("deepest", count("treedepth__", counts.at_max_depth));
      json.member("energyFraction", counts.energy_fraction);
      json.member("warmupSeconds", facts.warmup_seconds);
      json.member("samplingSeconds", facts.sampling_seconds);
    });
  }

 private:
  // It needs divergent__, which comes before the model's columns, though after lp__.
  PlotChooser& plots() {
    if (!plots_) plots_.emplace(Selection(chains_, draws_, own_["divergent__"]), options_.plotted);
    return *plots_;
  }

  // The steps are taken here, since the page may lack the neighbours of the draws that it has.
  void write_energy(io::JsonWriter& json) {
    Column levels = own_["energy__"];
    if (levels.empty() || draws_ < 3) return json.null();
    Column steps(levels.size());
    for (size_t first = 0; first < levels.size(); first += draws_) {
      const std::span chain = std::span(levels).subspan(first, draws_);
      std::adjacent_difference(chain.begin(), chain.end(), &steps[first]);
      steps[first] = steps[first + 1];
      const double mean = std::reduce(chain.begin(), chain.end()) / draws_;
      if (!std::isfinite(mean)) return json.null();
      for (double& level : chain) level -= mean;
    }
    const Selection& selection = plots().selection();
    json.object([&] {
      selection.pack(levels, 0, 1).write(json.key("levels"));
      selection.pack(steps, 0, 1).write(json.key("steps"));
    });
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

void write_table(io::JsonWriter& json, const fitting::FitSummary& fit) {
  json.array(fit.quantities, [&](const fitting::Quantity& quantity) {
    std::string line;
    for (const std::string& cell : fitting::table_row(quantity, fit.nested)) line += cell + '|';
    json.value(line);
  });
}

// For each row that fails a check: its place, and whether each of its last three figures does.
std::vector<std::array<size_t, 4>> flags_of(const fitting::FitSummary& fit) {
  std::vector<std::array<size_t, 4>> flags;
  for (size_t row = 0; fit.from_chains && row < fit.quantities.size(); ++row) {
    const inference::Summary& summary = fit.quantities[row].summary;
    const bool bulk = summary.ess_bulk < fitting::kLeastEffectiveDraws;
    const bool tail = summary.ess_tail < fitting::kLeastEffectiveDraws;
    const bool r_hat =
        (fit.nested ? summary.nested_r_hat : summary.r_hat) > fitting::kHighestRHat && !fit.r_hat_is_chance;
    if (bulk || tail || r_hat) flags.push_back({row, bulk, tail, r_hat});
  }
  return flags;
}

void write_judgement(io::JsonWriter& json, const fitting::FitSummary& fit, const fitting::Verdict& verdict,
                     const std::vector<fitting::Warning>& warnings) {
  json.member("trust", fitting::trust_name(verdict.trust));
  json.member("verdict", verdict.sentence);
  fitting::write_warnings(json.key("warnings"), warnings);
  json.key("limits").object([&] {
    json.member("rHat", fitting::kHighestRHat);
    json.member("effectiveDraws", fitting::kLeastEffectiveDraws);
    json.member("energyFraction", fitting::kLeastEnergyFraction);
  });
  json.member("energyFraction", fitting::judged_energy_fraction(fit));
  json.member("rHatIsChance", fit.r_hat_is_chance);
  json.member("energyOfMedian", fitting::judges_median_energy(fit));
}

void write_trace(io::JsonWriter& json, const fitting::Trace& trace, const Selection& selection) {
  constexpr double kWidestFloatRange = 1e30;
  std::string name = io::display_name(trace.column);
  Column draws = trace.draws;
  if (const auto [low, high] = std::ranges::minmax(draws); low > 0 && high / kWidestFloatRange > low) {
    for (double& draw : draws) draw = std::log10(draw);
    name = "log10(" + name + ")";
  }
  const auto [low, high] = std::ranges::minmax(draws);
  json.object([&] {
    json.member("name", name);
    selection.pack(draws, low, high > low ? high - low : 1).write(json.key("draws"));
  });
}

void write_diagnoses(io::JsonWriter& json, const fitting::Diagnoses& diagnoses) {
  json.array([&] {
    for (const fitting::Diagnosis& diagnosis : diagnoses.found) {
      if (diagnosis.pair.empty()) continue;
      const int length = static_cast<int>(diagnosis.pair.front().draws.size()) / diagnoses.chains;
      const Selection selection(diagnoses.chains, length, diagnoses.divergent);
      json.object([&] {
        json.member("finding", diagnosis.finding);
        json.member("chains", diagnoses.chains);
        selection.write(json.key("selection"));
        json.key("pair").array(diagnosis.pair,
                               [&](const fitting::Trace& trace) { write_trace(json, trace, selection); });
      });
    }
  });
}

void write_run(io::JsonWriter& json, const io::ChainFacts& facts, const fitting::FitNotes& notes) {
  json.member("version", fitting::version());
  json.key("settings").object([&] {
    for (const std::string key :
         {"model", "method", "algorithm", "file", "seed", "num_warmup", "thin", "delta", "max_depth",
          "start_datetime", "stanc_version", "stanpede_device", "stanpede_device_name", "stanpede_precision",
          "stanpede_precision_reason"}) {
      json.member(key, io::unescape_setting(facts.text(key)));
    }
  });
  json.key("notes").object([&] {
    json.member("program", notes.program);
    json.member("loadSeconds", notes.load_seconds);
    json.member("runSeconds", notes.run_seconds);
  });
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
      fitting::summarize_fit(std::move(chains), options.threads, std::bind_front(&Gatherer::take, &gatherer),
                             options.notes.checked_program().get());
  std::vector<fitting::Warning> warnings = fitting::fit_warnings(fit, options.spelling);
  warnings.insert(warnings.end(), options.notes.warnings.begin(), options.notes.warnings.end());
  const fitting::Verdict verdict = judge(fit, warnings);

  const std::string text = io::json_object([&](io::JsonWriter& json) {
    write_judgement(json, fit, verdict, warnings);
    write_diagnoses(json.key("diagnoses"), fit.diagnoses);
    write_run(json, facts.front(), options.notes);
    json.member("fromChains", fit.from_chains);
    json.member("nested", fit.nested);
    json.member("draws", fit.draws);
    json.key("chains").array([&] {
      for (int chain = 0; chain < fit.chains; ++chain) gatherer.write_chain(json, chain, facts[chain], fit);
    });
    write_table(json.key("table"), fit);
    json.member("flags", flags_of(fit));
    gatherer.write_plots(json);
  });
  return {page_with(text), verdict};
}

bool is_report(const std::string& path) {
  const std::string_view start = kPage.substr(0, kPage.find("<html"));
  return io::FileWindow(path).view(0, std::ssize(start)) == start;
}

}  // namespace stanpede::report
