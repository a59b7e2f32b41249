#include "frontends/cli/fit_run.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "fitting/checkpoint/resumable_nuts.hpp"
#include "fitting/output/kept_variables.hpp"
#include "fitting/run/data_seed.hpp"
#include "fitting/summary/summary_table.hpp"
#include "frontends/cli/messages.hpp"
#include "frontends/report/page_file.hpp"
#include "frontends/report/report.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "platform/launchers.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"
#include "syntax/parse/lexer.hpp"
#include "targets/device.hpp"

namespace stanpede::cli {
namespace {

// With every digit, a sign and a comma.
constexpr double kCsvValueBytes = 20;

bool names_draws(const std::string& path) {
  return is_folder(path) || path.ends_with(".csv") || path.ends_with(".arrow");
}

// Until its algorithm begins it, Ctrl-C simply ends the process.
class AnnouncedSink : public fitting::FolderSink {
 public:
  using FolderSink::FolderSink;

  void begin(const fitting::Layout& layout) override {
    if (contents()) {
      announce_round(layout.draws);
      return FolderSink::begin(layout);
    }
    defer_stop_signals();
    if (!folder().resumes()) retire_report();
    FolderSink::begin(layout);
    vouches_ = folder().resumes() && is_complete();
    if (folder().resumes() && !vouches_) retire_report();
    const double bytes_per_value = format_name() == "csv" ? kCsvValueBytes : sizeof(double);
    if (const std::optional<std::string> size = fitting::size_note(layout, bytes_per_value))
      note(*size + " To write less, use --keep or --drop.");
    if (!stopwatch) start();
  }

  void extend(int iterations) override {
    if (std::exchange(vouches_, false)) retire_report();
    FolderSink::extend(iterations);
  }

  void start() {
    announce();
    stopwatch.emplace();
  }

  std::function<void()> announce;
  std::function<void(int draws)> announce_round;
  std::optional<Stopwatch> stopwatch;
  bool overwrites = false;

 private:
  // It would seem to vouch for the new draws.
  void retire_report() const {
    const std::string page = join_path(folder().path(), report::kPageName);
    if (!is_plain_file(page) || !report::is_report(page)) return;
    const bool removes = overwrites || folder().resumes();
    if (removes) remove_file(page);
    note(fmt::format("'{}' {} of earlier draws. 'stanpede report' writes a new one.", page,
                     removes ? "is removed, since it was" : "is"));
  }

  bool vouches_ = false;  // whether an earlier report still holds
};

void check_data_seed(const syntax::Program& program, std::optional<uint64_t> fit_seed,
                     std::optional<uint64_t> given) {
  if (given) return fitting::note_data_seed(program, fit_seed, *given, note);
  if (fit_seed || !fitting::has_random_transformed_data(program)) return;
  throw UsageError(
      "the transformed data has random numbers, and the files of --fit do not record one seed of stanpede's\n"
      "Give the fit's seed with --seed. If another program made the fit, pass those numbers as data.");
}

void report_files(const fitting::FolderContents& contents, const std::string& folder, bool stopped,
                  double seconds) {
  std::string text = fmt::format("{} after {}", stopped ? "Stopped" : "Done", describe_duration(seconds));
  if (contents.files.empty()) {
    text += ", before any draw";
  } else {
    text += fmt::format(": {} of {} in '{}'", count_of(std::ssize(contents.files), "chain"),
                        count_of(contents.draws, "draw"), folder);
  }
  if (contents.cut) text += ". The longer chains are cut to that length, and kept whole as *.uncut";
  write_error(text + ".\n");
}

}  // namespace

io::ChainReaders open_draws(const std::vector<std::string>& paths) {
  io::ChainReaders chains = io::open_chains(paths);
  for (const auto& chain : chains) {
    if (chain->facts().cut_line > 0) note(chain->facts().describe_cut());
  }
  return chains;
}

fitting::Starts read_starts(const std::vector<std::string>& init, int chains) {
  if (init.size() > 1 && std::ssize(init) != chains) {
    throw UsageError(fmt::format("--init is given {} times for {}\nGive it once, or once for each chain.",
                                 init.size(), count_of(chains, "chain")));
  }
  if (const std::optional<double> radius = init.size() == 1 ? io::parse_number(init.front()) : std::nullopt) {
    if (!settings::kInitRadius.range.contains(*radius))
      throw UsageError("--init takes a file, or a radius of 0 or more");
    return {.radius = *radius};
  }
  fitting::Starts starts{.note = note};
  if (!init.empty() && std::ranges::all_of(init, names_draws)) {
    open_draws(init);  // so that a fault shows before the model is compiled
    starts.draws = {init.front(), [init] { return io::open_chains(init); }};
    return starts;
  }
  for (const std::string& path : init) starts.given.push_back({path, io::DataFile::load(path)});
  return starts;
}

Options FitArguments::options() {
  Option seeding = seed_option(seed);
  seeding.read = [this, read = seeding.read](const std::string& text) {
    read(text);
    has_seed = true;
  };
  return model.options() +
         Options{path_option("--output", "DIR", output,
                             "Where the draws go (default: a new folder, MODEL-fit or MODEL-COMMAND)"),
                 switch_option("--overwrite", overwrite, "Replace the draws that are there"),
                 choice_option("--format", format, {"csv", "arrow"},
                               "Stan CSV, or Arrow, which is faster and smaller"),
                 list_option("--keep", "NAMES", keep, "Write only these variables, such as mu,tau"),
                 list_option("--drop", "NAMES", drop, "Neither write nor compute these"),
                 seeding,
                 list_option(
                     "--init", "FILE|R", init,
                     "Initial values, once or for each chain; an earlier fit; or a radius for random ones")};
}

std::unique_ptr<fitting::FitFolder> open_folder(const FitArguments& arguments, const std::string& ending) {
  refuse_output_of_all_tasks(arguments.output);
  std::vector<std::string> inputs = arguments.model.data;
  inputs.push_back(arguments.model.program);
  // A fit may start from itself.
  std::ranges::remove_copy_if(arguments.init, std::back_inserter(inputs), names_draws);
  return std::make_unique<fitting::FitFolder>(
      fitting::FolderRequest{arguments.output, arguments.model.program, ending, arguments.overwrite,
                             arguments.resume, std::move(inputs)});
}

FitRun::FitRun(const FitArguments& arguments, std::unique_ptr<fitting::FitFolder> folder, int chains,
               const std::optional<OtherMethod>& other)
    : arguments_(arguments),
      searches_(other.has_value()),
      folder_(std::move(folder)),
      seed_(arguments.seed),
      starts_(read_starts(arguments.init, chains)) {
  if (const std::optional<fitting::EarlierRun> earlier = fitting::earlier_run(*folder_)) {
    notes_.run_seconds = earlier->seconds;
    if (arguments.init.empty()) earlier_init_ = earlier->init;
  }
  const io::ChainReaders* const fit = other ? other->fit : nullptr;
  const std::optional<uint64_t> fit_seed = fit != nullptr ? fitting::seed_of_fit(*fit) : std::nullopt;
  if (!arguments.has_seed) seed_ = fit_seed.value_or(seed_);
  const Stopwatch loading;
  model::ModelOptions options = model_options(arguments.model, chains);
  if (other) options.density = other->density;
  options.seed = fit_seed.value_or(seed_);
  options.allows_float32 = arguments.allows_float32;
  options.output = std::bind_front(&ProgressDisplay::print, &display_);
  model_ = load_model(
      arguments.model, options,
      [&](const SourceFile& source, const syntax::Program& program, const io::DataFile& data) {
        const syntax::Includes includes{.later_folders = arguments.model.include_paths};
        notes_.record_program(source, includes);
        if (fit != nullptr)
          check_data_seed(program, fit_seed, arguments.has_seed ? std::optional(seed_) : std::nullopt);
        if (!other) inputs_ = fitting::take_fingerprints(source, includes, program, data);
      });
  keep_ = fitting::kept_variables(*model_, arguments.keep, arguments.drop);
  notes_.load_seconds = loading.seconds();
}

std::optional<std::vector<std::string>> FitRun::run(const std::string& activity, io::Setting method,
                                                    const Algorithm& algorithm) {
  io::RunRecord record = fitting::record_run(*model_, arguments_.model.program, seed_, std::move(method));
  record.data_file = fmt::format("{}", fmt::join(arguments_.model.data, ","));
  record.init = earlier_init_.value_or(starts_.describe());
  const fitting::Format format = arguments_.format == "csv" ? fitting::Format::Csv : fitting::Format::Arrow;
  AnnouncedSink sink(*folder_, format, std::move(record), arguments_.model.threads);
  sink.overwrites = arguments_.overwrite;
  sink.announce = [&] {
    const targets::DeviceInfo& device = model_->device();
    write_error(fmt::format("{} on {} ({}), with seed {}.\n", activity, device.id, device.name, seed_));
    display_.begin(device);
  };
  sink.announce_round = [&](int draws) {
    display_.print(
        fmt::format("Too few effective draws so far. Going on to {} a chain.\n", count_of(draws, "draw")));
  };
  if (searches_) {
    defer_stop_signals();
    sink.start();
  }
  std::exception_ptr failure;
  try {
    algorithm(sink, [&](const inference::Progress& progress) {
      display_.update(progress);
      notes_.gradients = progress.gradients;
      return stop_signal() == 0;
    });
  } catch (...) {
    failure = std::current_exception();
  }
  display_.clear();
  const bool stopped = failure || stop_signal() != 0;
  const fitting::FolderContents contents = sink.contents().value_or(fitting::FolderContents());
  if (sink.stopwatch) {
    notes_.run_seconds += sink.stopwatch->seconds();
    if (sink.contents() || !failure)
      report_files(contents, folder_->path(), stopped, sink.stopwatch->seconds());
    if (stopped && !searches_)
      write_error("With --resume, the same command goes on from the last checkpoint.\n");
  }
  try {
    if (!contents.files.empty()) fitting::write_fit_notes(folder_->path(), notes_);
  } catch (const InputError&) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
  if (stopped) return std::nullopt;
  obey_stop_signals();
  draws_ = contents.draws;
  return contents.files;
}

fitting::RunSettings FitRun::run_settings() const {
  return {.seed = seed_, .threads = arguments_.model.threads, .keep = keep_, .keep_going = [] {
            return stop_signal() == 0;
          }};
}

void FitRun::summarize(const std::vector<std::string>& files, const std::vector<fitting::Warning>& warnings) {
  notes_.warnings = warnings;
  fitting::write_fit_notes(folder_->path(), notes_);
  const int stride = fitting::bounding_stride(static_cast<int>(files.size()), draws_);
  io::ChainReaders chains = io::open_chains(files, io::LeadingRows::Skip, stride);
  print_summary(
      fitting::summarize_fit(std::move(chains), arguments_.model.threads, {}, notes_.checked_program().get()),
      kTableRows, warnings);
}

void print_summary(const fitting::FitSummary& fit, size_t most_rows,
                   const std::vector<fitting::Warning>& more_warnings,
                   const std::function<bool(const fitting::Quantity&)>& shows) {
  fitting::FitSummary shown = fit;
  if (shows) std::erase_if(shown.quantities, std::not_fn(shows));
  auto [text, hidden] = fitting::summary_table(shown, most_rows);
  if (hidden > 0)
    text += fmt::format("... and {}, which 'stanpede summary' shows.\n", count_of(hidden, "more row"));
  if (fit.stride > 1)
    text += fmt::format("The table is of one draw in {}. 'stanpede summary' uses them all.\n", fit.stride);
  std::vector<fitting::Warning> warnings = fitting::fit_warnings(fit);
  warnings.insert(warnings.end(), more_warnings.begin(), more_warnings.end());
  for (const fitting::Warning& warning : warnings) text += "\n" + labelled(Severity::Warning, warning.text());
  write_output(text);
}

}  // namespace stanpede::cli
