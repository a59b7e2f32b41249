#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitting/run/nuts.hpp"
#include "frontends/cmdstan/console.hpp"
#include "frontends/cmdstan/csv_sink.hpp"
#include "frontends/cmdstan/file_names.hpp"
#include "frontends/cmdstan/text.hpp"
#include "io/run_record.hpp"
#include "platform/files.hpp"
#include "platform/memory.hpp"
#include "platform/programs.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

using inference::ChainSettings;
using inference::Engine;
using inference::MetricKind;

void read_hmc(const Argument& hmc, ChainSettings& chain) {
  if (hmc["engine"].value == "static") {
    chain.engine = Engine::StaticHmc;
    chain.integration_time = hmc["engine"]["int_time"].real();
  } else {
    chain.max_depth = std::min(hmc["engine"]["max_depth"].integer(), inference::kDeepestTree);
  }
  const std::string& metric = hmc["metric"].value;
  chain.metric = metric == "unit_e"    ? MetricKind::Unit
                 : metric == "dense_e" ? MetricKind::Dense
                                       : MetricKind::Diagonal;
  chain.step_size = hmc["stepsize"].real();
  chain.step_size_jitter = hmc["stepsize_jitter"].real();
}

void read_adaptation(const Argument& adapt, ChainSettings& chain) {
  const bool engaged = adapt["engaged"].flag();
  if (engaged && chain.warmup == 0) {
    throw UsageError(
        "num_warmup must be greater than zero for adaptation. Without warm-up, give adapt engaged=0.");
  }
  if (!engaged && adapt["save_metric"].flag()) throw UsageError("save_metric=1 needs adapt engaged=1.");
  chain.adaptation = engaged ? inference::Adaptation::Stan : inference::Adaptation::None;
  chain.target_acceptance = adapt["delta"].real();
  chain.averaging = {
      .gamma = adapt["gamma"].real(), .kappa = adapt["kappa"].real(), .t0 = adapt["t0"].real()};
  chain.plan = {.first_buffer = adapt["init_buffer"].integer(),
                .first_window = adapt["window"].integer(),
                .last_buffer = adapt["term_buffer"].integer()};
}

fitting::NutsSettings settings_of(const Run& run) {
  const Argument& method = run.method();
  fitting::NutsSettings settings{.chain = {.seed = run.basics().seed,
                                           .first_id = run.basics().id,
                                           .warmup = 0,
                                           .draws = method["num_samples"].integer(),
                                           .keeps_momentum = !run.output()["diagnostic_file"].value.empty()},
                                 .chains = method["num_chains"].integer(),
                                 .thin = method["thin"].integer(),
                                 .threads = run.basics().threads,
                                 .explains_warmup_rejection = true};
  ChainSettings& chain = settings.chain;
  if (method["algorithm"].value == "fixed_param") {
    chain.engine = Engine::Fixed;
    return settings;
  }
  chain.warmup = method["num_warmup"].integer();
  chain.saves_warmup = method["save_warmup"].flag();
  read_hmc(method["algorithm"], chain);
  read_adaptation(method["adapt"], chain);
  return settings;
}

// Whether the call asks for something that only Stan's adaptation has.
bool needs_stans_adaptation(const Argument& method) {
  const Argument& hmc = method["algorithm"];
  const Argument& adapt = method["adapt"];
  return hmc["engine"].value != "nuts" || hmc["metric"].given || !hmc["metric_file"].value.empty() ||
         adapt["init_buffer"].given || adapt["window"].given || adapt["term_buffer"].given;
}

// Nothing for the choice of `auto`.
std::optional<inference::Adaptation> wanted_adaptation() {
  const std::string name = environment("STANPEDE_ADAPTATION");
  if (name.empty() || name == settings::kAdaptation.preset()) return std::nullopt;
  const std::optional<inference::Adaptation> named = inference::adaptation_named(name);
  if (named && named != inference::Adaptation::None) return named;
  throw UsageError(fmt::format(
      "STANPEDE_ADAPTATION is '{}'. Set it to auto, triangular, low-rank, diagonal or stan, or unset it.",
      name));
}

void choose_adaptation(Run& run, const model::Model& model, std::optional<inference::Adaptation> wanted,
                       fitting::NutsSettings& settings) {
  if (settings.chain.engine == Engine::Fixed || settings.chain.adaptation == inference::Adaptation::None)
    return;
  if (model.dimension() > 0 && !needs_stans_adaptation(run.method())) {
    const double jitter = settings.chain.step_size_jitter;
    settings = fitting::with_defaults(model, settings, wanted, settings.chain.warmup);
    if (run.method()["algorithm"]["stepsize_jitter"].given) settings.chain.step_size_jitter = jitter;
  }
  run.record_adaptation(inference::adaptation_name(settings.chain.adaptation));
}

std::vector<inference::Vector> read_metrics(const Run& run, const fitting::NutsSettings& settings,
                                            int dimension) {
  if (settings.chain.engine == Engine::Fixed || settings.chain.metric == MetricKind::Unit) return {};
  const std::string& given = run.method()["algorithm"]["metric_file"].value;
  if (given.empty()) return {};
  const io::Wanted wanted = settings.chain.metric == MetricKind::Dense
                                ? io::Wanted{"inv_metric", {dimension, dimension}, "the matrix of dense_e"}
                                : io::Wanted{"inv_metric", {dimension}, "the vector of diag_e"};
  std::vector<inference::Vector> metrics;
  for (const std::string& path : input_file_names(given, settings.chains, run.basics().id)) {
    const std::vector<double> values = io::DataFile::load(path).reals(wanted);
    metrics.emplace_back(values.begin(), values.end());
  }
  return metrics;
}

void warn_of_short_warmup(const ChainSettings& chain) {
  const inference::WarmupPlan plan = chain.plan.fitted_to(chain.warmup);
  if (chain.engine == Engine::Fixed || chain.adaptation != inference::Adaptation::Stan ||
      chain.metric == MetricKind::Unit || plan == chain.plan) {
    return;
  }
  print_line(plan.first_window == 0 ? "WARNING: Warm-up is too short to tune the metric.\n"
                                    : fmt::format("WARNING: Warm-up is too short for its three stages, so "
                                                  "they take {}, {} and {} iterations.\n",
                                                  plan.first_buffer, plan.first_window, plan.last_buffer));
}

// CmdStan's lines of progress. The sampler reports by the clock, so each report brings all lines that are
// due.
class ProgressLines {
 public:
  ProgressLines(const Run& run, const fitting::NutsSettings& settings)
      : run_(run),
        warmup_(settings.chain.warmup),
        total_(warmup_ + settings.chain.draws),
        shown_(settings.chains) {}

  void show(std::span<const int> iterations) {
    std::string text;
    for (size_t chain = 0; chain < iterations.size() && run_.shows_progress(); ++chain) {
      for (int& shown = shown_[chain]; shown < iterations[chain];) {
        if (is_due(++shown)) text += (text.empty() ? "" : "\n") + line(chain, shown);
      }
    }
    if (!text.empty()) print_line(text);
  }

  void show_end() { show(std::vector(shown_.size(), total_)); }

 private:
  bool is_due(int iteration) const {
    return iteration == total_ || run_.shows(iteration > warmup_ ? iteration - warmup_ : iteration);
  }

  std::string line(size_t chain, int iteration) const {
    return fmt::format("{}Iteration: {:{}} / {} [{:3}%]  ({})",
                       shown_.size() > 1 ? fmt::format("Chain [{}] ", run_.basics().id + chain) : "",
                       iteration, std::to_string(total_).size(), total_, int64_t{100} * iteration / total_,
                       iteration > warmup_ ? "Sampling" : "Warmup");
  }

  const Run& run_;
  int warmup_;
  int total_;
  std::vector<int> shown_;
};

// The draws, and beside them the metrics and the unconstrained states, if those are asked for.
class SampleFiles : public fitting::Sink {
 public:
  SampleFiles(const Run& run, const fitting::NutsSettings& settings)
      : chain_(settings.chain),
        draws_(run, run.output_files(settings.chains)),
        log_densities_(settings.chains) {
    if (chain_.keeps_momentum)
      states_.emplace(run, run.diagnostic_files(settings.chains), CsvSink::Role::Side);
    if (run.method()["adapt"]["save_metric"].flag())
      metric_files_ = run.output_files(settings.chains, "_metric");
  }

  void name_coordinates(std::vector<std::string> names) { coordinates_ = std::move(names); }

  bool is_begun() const { return is_begun_; }

  void begin(const fitting::Layout& layout) override {
    is_begun_ = true;
    draws_.begin(layout);
    if (!states_) return;
    own_columns_ = layout.own_columns;
    fitting::Layout states = layout;
    states.columns.resize(own_columns_);
    for (const char* prefix : {"", "p_", "g_"}) {
      for (const std::string& name : coordinates_) states.columns.push_back(prefix + name);
      if (chain_.engine == Engine::Fixed) break;
    }
    states_->begin(states);
  }

  void take_row(const fitting::Row& row) override {
    draws_.take_row(row);
    if (!row.warmup && log_densities_.size() > 1) log_densities_[row.chain].push_back(row.values.front());
    if (!states_) return;
    std::vector<double> values;
    for (const auto part : {row.values.first(own_columns_), row.point})
      values.insert(values.end(), part.begin(), part.end());
    if (chain_.engine != Engine::Fixed) {
      values.insert(values.end(), row.momentum.begin(), row.momentum.end());
      // CmdStan gives the gradient of the potential energy.
      for (const double slope : row.gradient) values.push_back(-slope);
    }
    states_->take_row({.chain = row.chain, .values = values});
  }

  void take_adaptation(int chain, const fitting::Adaptation& adaptation) override {
    const std::vector<double>& metric = adaptation.inverse_metric;
    // With nothing to move, there is no step.
    const double step_size = metric.empty() ? NAN : adaptation.step_size;
    const io::MetricForm form = chain_.metric == MetricKind::Unit ? io::MetricForm::Unit
                                : adaptation.dense                ? io::MetricForm::Dense
                                                                  : io::MetricForm::Diagonal;
    const bool has_empty_row = form == io::MetricForm::Diagonal && metric.empty();
    draws_.write_comments(io::adaptation_comments(step_size, metric, form) + (has_empty_row ? "# \n" : ""),
                          chain);
    if (!metric_files_.empty())
      write_file(with_ending(metric_files_[chain], ".json"), io::metric_json(step_size, metric, form));
  }

  void take_transitions(int, const io::TransitionCounts& counts) override { counts_.push_back(counts); }
  void take_precision(const io::PrecisionRecord& precision) override { precision_ = precision; }

  // What clients do not say: they see only the thinned rows, and name no chain that sits apart.
  std::vector<fitting::Warning> warnings() const {
    constexpr auto kSpelling = fitting::Spelling::Keywords;
    std::vector<fitting::Warning> warnings =
        fitting::thinned_chain_warnings(counts_, chain_.max_depth, chain_.target_acceptance, kSpelling);
    std::vector<int> ids(log_densities_.size());
    std::iota(ids.begin(), ids.end(), chain_.first_id);
    std::vector<double> all;
    for (const std::vector<double>& chain : log_densities_) all.insert(all.end(), chain.begin(), chain.end());
    fitting::ApartSearch search(std::move(ids));
    search.take_log_density(all);
    if (const std::optional<fitting::ChainsApart> apart = search.result())
      warnings.push_back(fitting::apart_warning(*apart, kSpelling));
    return warnings;
  }

  void finish(std::span<const fitting::Timing> timings) override {
    timings_.assign(timings.begin(), timings.end());
    draws_.finish(timings);
    if (states_) states_->finish(timings);
  }

  // Only for a run that reached its end: cmdstanr takes these lines for success.
  void write_times() {
    for (int chain = 0; chain < std::ssize(timings_); ++chain) {
      const auto [warmup, sampling] = timings_[chain];
      const std::string comments = io::timing_comments(warmup, sampling);
      draws_.write_comments(comments + (counts_.empty() ? "" : io::transition_comments(counts_[chain])) +
                                io::precision_comments(precision_),
                            chain);
      if (states_) states_->write_comments(comments, chain);
      std::string text;
      for (const std::string& line : split_at('\n', comments))
        text += line.empty() ? "" : line.substr(2) + "\n";
      write_output(text);
    }
  }

 private:
  const ChainSettings& chain_;
  CsvSink draws_;
  std::vector<std::vector<double>> log_densities_;  // of each chain, if there are several
  std::vector<io::TransitionCounts> counts_;        // likewise, if they are thinned
  io::PrecisionRecord precision_;
  std::optional<CsvSink> states_;
  std::vector<std::string> metric_files_;
  std::vector<std::string> coordinates_;
  bool is_begun_ = false;
  size_t own_columns_ = 0;
  std::vector<fitting::Timing> timings_;
};

}  // namespace

bool sample(Run& run) {
  fitting::NutsSettings settings = settings_of(run);
  const std::optional<inference::Adaptation> wanted = wanted_adaptation();
  if (const std::string name = environment("STANPEDE_PRECISION"); !name.empty())
    settings.precision = fitting::precision_named(name, "STANPEDE_PRECISION");
  if (settings.precision != fitting::Precision::Float64) run.allow_float32();
  SampleFiles files(run, settings);
  const fitting::Starts starts = run.starts(settings.chains);
  const model::Model& model = run.load_model(model::DensityForm{}, settings.chains);
  if (settings.chain.keeps_momentum) files.name_coordinates(model.coordinate_names());
  settings.inverse_metrics = read_metrics(run, settings, model.dimension());
  choose_adaptation(run, model, wanted, settings);
  warn_of_short_warmup(settings.chain);
  ProgressLines lines(run, settings);
  fitting::Outcome outcome;
  try {
    outcome = fitting::run_nuts(model, settings, starts, files, [&](const inference::Progress& progress) {
      lines.show(progress.chain_iterations);
      return run.basics().goes_on();
    });
  } catch (const OutOfMemory&) {
    throw;
  } catch (const InputError&) {
    // Before the files begin, only a start or a given metric can be at fault.
    if (!files.is_begun() && settings.inverse_metrics.empty()) write_error("Rejecting initial value:\n");
    throw;
  }
  if (!outcome.warmup_rejection.empty()) {
    write_error(
        "Informational Message: The program rejected a point in warm-up, which does no harm if it is "
        "rare:\n" +
        as_exception(outcome.warmup_rejection) + "\n");
  }
  if (run.shows_progress()) write_output(outcome.precision.note());
  print_warnings(outcome.warnings);
  print_warnings(files.warnings());
  lines.show_end();
  files.write_times();
  return true;
}

}  // namespace stanpede::cmdstan
