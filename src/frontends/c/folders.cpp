#include "frontends/c/folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>

#include "fitting/checkpoint/resumable_nuts.hpp"
#include "fitting/output/stored_fit.hpp"
#include "frontends/c/calls.hpp"
#include "frontends/report/page_file.hpp"
#include "frontends/report/report.hpp"
#include "inference/optimize/optimizer.hpp"
#include "io/json_writer.hpp"
#include "platform/files.hpp"
#include "support/stopwatch.hpp"

using namespace stanpede;

namespace {

// A checkpoint records no others.
constexpr std::array<std::string_view, 18> kCommandSettings = {"output",
                                                               "resume",
                                                               "overwrite",
                                                               "format",
                                                               "seed",
                                                               "chains",
                                                               "init",
                                                               "keep",
                                                               "device",
                                                               "threads",
                                                               "sample.warmup",
                                                               "sample.draws",
                                                               "sample.until_ess",
                                                               "sample.thin",
                                                               "sample.adapt_delta",
                                                               "sample.max_depth",
                                                               "sample.precision",
                                                               "sample.adaptation"};

fitting::Format format_of(const c::Settings& given) {
  return given.chosen(c::kFormat) == "csv" ? fitting::Format::Csv : fitting::Format::Arrow;
}

// It would seem to vouch for the new draws.
void retire_report(const std::string& folder) {
  const std::string page = join_path(folder, report::kPageName);
  if (is_plain_file(page) && report::is_report(page)) remove_file(page);
}

class RetiringSink : public fitting::FolderSink {
 public:
  using FolderSink::FolderSink;

  void begin(const fitting::Layout& layout) override {
    FolderSink::begin(layout);
    columns = layout;
    columns->draws = 0;
    if (may_retire && !is_complete()) retire_report(folder().path());
  }

  bool may_retire = false;
  std::optional<fitting::Layout> columns;  // for a table without draws
};

void write_notes(const stanpede_run& run, const std::string& folder) {
  fitting::FitNotes notes = run.notes;
  notes.warnings = run.warnings;
  fitting::write_fit_notes(folder, notes);
}

bool has_converged(const fitting::MemoryTable& table) {
  const fitting::Layout& layout = table.layout();
  const auto column = std::ranges::find(layout.columns, "converged__");
  if (column == layout.columns.end()) return false;
  const size_t last_row = static_cast<size_t>(layout.warmup_rows) + layout.draws - 1;
  const double ending =
      table.values()[(last_row * layout.columns.size()) + (column - layout.columns.begin())];
  return ending > 0 && ending < INT8_MAX && inference::has_converged(static_cast<inference::Ending>(ending));
}

}  // namespace

fitting::FolderRequest c::folder_request(const Settings& given) {
  for (const std::string& name : given.names) {
    if (std::ranges::count(kCommandSettings, name) == 0)
      throw UsageError(fmt::format("a run with an output folder cannot take the setting '{}'", name));
  }
  fitting::FolderRequest request{.wanted = given.output.value_or("")};
  if (request.wanted.empty()) throw UsageError("the folder's name is empty");
  given.read(kOverwrite, request.overwrite);
  given.read(kResume, request.resume);
  return request;
}

void c::sample_into(fitting::FitFolder& folder, stanpede_run& run, const stanpede_model& model,
                    const Settings& given, const fitting::NutsSettings& nuts, const fitting::Starts& starts,
                    const fitting::Monitor& monitor) {
  const std::optional<fitting::EarlierRun> earlier = fitting::earlier_run(folder);
  fitting::Origins origins = model.origins;
  origins.gives_starts = given.has(settings::kInitRadius) || !starts.given.empty() || starts.draws;
  io::RunRecord record = model.record(nuts.chain.seed, fitting::describe_nuts(*model.model, nuts));
  record.init = earlier && earlier->init && !origins.gives_starts ? *earlier->init : starts.describe();
  fitting::Fingerprints inputs = model.inputs;
  if (record.data_seed) inputs.data_seed = std::to_string(*record.data_seed);
  RetiringSink sink(folder, format_of(given), std::move(record), nuts.threads);
  given.read(kOverwrite, sink.may_retire);
  sink.may_retire = sink.may_retire || folder.resumes();
  const Stopwatch running;
  std::exception_ptr failure;
  try {
    run.warnings = fitting::run_resumable_nuts(*model.model, inputs, origins, nuts, starts, sink, monitor,
                                               [&](const auto& warnings) { run.warnings = warnings; })
                       .warnings;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  run.notes.run_seconds = (earlier ? earlier->seconds : 0) + running.seconds();
  try {
    if (sink.contents() && !sink.contents()->files.empty()) {
      write_notes(run, folder.path());
      run.comments = fitting::load_table(sink.contents()->files, run.table);
    } else if (sink.columns) {
      run.table.begin(*sink.columns);
    }
  } catch (const InputError&) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
}

stanpede_status stanpede_recall(const char* folder, const char** json) {
  return c::guarded([&] {
    const std::string path = c::required(folder, "folder");
    if (path.empty()) throw UsageError("the folder's name is empty");
    const fitting::RecalledOptions options =
        fitting::recalled_options(fitting::FitFolder({.wanted = path, .overwrite = true, .resume = true}));
    const auto write_options = [&](io::JsonWriter& all) {
      for (const auto& [name, words] : options) {
        name == "data" || name == "include-path" ? all.member(name, words) : all.member(name, words.front());
      }
    };
    c::give_text(io::json_object(write_options), json);
  });
}

stanpede_status stanpede_run_load(stanpede_run* run, const char* const* paths) {
  return c::guarded([&] {
    const std::vector<const char*> listed = c::listed(paths);
    const std::vector<std::string> files(listed.begin(), listed.end());
    const auto load = [&] {
      run->comments = fitting::load_table(files, run->table);
      run->notes = fitting::find_fit_notes(files);
      run->warnings = std::exchange(run->notes.warnings, {});
      run->converged = has_converged(run->table);
    };
    c::required(run, "run")->fill([&] { c::run_long(load); });
  });
}

stanpede_status stanpede_run_save(const stanpede_run* run, const char* folder, const char* const* settings) {
  return c::guarded([&] {
    if (!c::required(run, "run")->shown) throw UsageError("the run has no draws");
    c::Settings given(settings);
    given.output = c::required(folder, "folder");
    fitting::FolderRequest request = c::folder_request(given);
    request.resume = false;
    const auto save = [&] {
      fitting::FitFolder held(request);
      fitting::save_table(run->table, run->comments, held, format_of(given), available_cores());
      if (request.overwrite) retire_report(held.path());
      write_notes(*run, held.path());
    };
    c::run_long(save, c::Stopping::InGoodOrder);
  });
}
