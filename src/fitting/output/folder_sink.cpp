#include "fitting/output/folder_sink.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "fitting/version.hpp"
#include "io/arrow_writer.hpp"
#include "io/chain_reader.hpp"
#include "io/csv_writer.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"
#include "platform/interrupt.hpp"
#include "platform/thread_pool.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"
#include "targets/device.hpp"

namespace stanpede::fitting {
namespace {

constexpr const char* kUncut = ".uncut";
constexpr std::string_view kConfigEnding = "_config.json";
constexpr std::string_view kMetricEnding = "_metric.json";

// Of rows on their way to Arrow files, for all chains together.
constexpr size_t kBufferBytes = size_t{64} << 20;

// See Note [Whole copies]. Gives the whole file's path, and leaves nothing at its own.
std::string set_aside(const std::string& file) {
  const std::string whole = file + kUncut;
  if (!path_exists(whole)) rename_file(file, whole);
  remove_file(file);
  return whole;
}

// Leaves a copy to be cut. If that fails, the whole file is put back.
void keep_whole_copy(const std::string& file) {
  const std::string whole = set_aside(file);
  try {
    copy_file(whole, file);
  } catch (const InputError&) {
    rename_file(whole, file);
    throw;
  }
}

}  // namespace

size_t correct_count(io::Setting& method, int rows) {
  const auto number = [](const io::Setting& setting) { return io::parse_number(setting.value).value_or(1); };
  double draws = rows;
  for (const io::Setting& member : method.members) {
    if (member.name == "thin") draws *= number(member);
  }
  for (io::Setting& member : method.members) {
    if (member.name != "num_samples" || draws >= number(member)) continue;
    const size_t digits = member.value.size();
    member.value = io::format_number(draws);
    return digits - member.value.size();
  }
  return 0;
}

io::RunRecord record_run(const model::Model& model, const std::string& program, uint64_t seed,
                         io::Setting method) {
  return {.method = std::move(method),
          .version = version(),
          .model = file_stem(program),
          .device = model.device().id,
          .device_name = model.device().name,
          .start_time = io::start_time_now(),
          .seed = seed};
}

std::optional<std::string> size_note(const Layout& layout, double bytes_per_value) {
  constexpr double kGigabyte = 1e9;
  const double rows = (1.0 * layout.warmup_rows + layout.draws) * layout.chains;
  const double bytes = rows * static_cast<double>(layout.columns.size()) * bytes_per_value;
  if (bytes <= kGigabyte) return std::nullopt;
  return fmt::format("this run will write about {:.1f} GB: {:.0f} rows of {}.", bytes / kGigabyte, rows,
                     count_of(std::ssize(layout.columns), "value"));
}

FolderSink::FolderSink(FitFolder& folder, Format format, io::RunRecord run, int threads)
    : folder_(folder),
      format_(format),
      run_(std::move(run)),
      precision_(std::exchange(run_.precision, {})),
      threads_(threads) {}

void FolderSink::begin(const Layout& layout) {
  layout_ = layout;
  chains_.resize(layout.chains);
  earlier_.resize(layout.chains);
  for (int chain = 0; chain < layout.chains; ++chain) check_earlier(chain);
  if (!is_extended_) {
    folder_.claim();
    if (!first_checkpoint_.empty()) replace_file(folder_.checkpoint_path(), first_checkpoint_);
  }
  if (folder_.resumes() || is_extended_) reopen_chains();
  for (int chain = 0; chain < layout.chains; ++chain) {
    if (!chains_[chain].writer) open_chain(chain);
  }
  earlier_ = std::vector<EarlierChain>();
}

void FolderSink::open_chain(int chain) {
  const std::string file = path(chain, draws_ending());
  const std::string comments = head_of(chain, run_of(chain));
  std::unique_ptr<io::ChainWriter>& writer = chains_[chain].writer;
  if (format_ == Format::Csv) {
    writer = std::make_unique<io::CsvWriter>(file, comments, layout_.columns);
  } else {
    writer = std::make_unique<io::ArrowWriter>(
        file, comments, layout_.columns, kBufferBytes / layout_.chains,
        io::arrow_layout_for(layout_.columns.size(), int64_t{layout_.warmup_rows} + layout_.draws));
  }
}

void FolderSink::check_earlier(int chain) const {
  const int draws = earlier_[chain].draws;
  if (draws == 0) return;
  std::string file = path(chain, draws_ending());
  if (path_exists(file + kUncut)) file += kUncut;
  const auto refuse = [&](const std::string& fault) {
    throw InputError(
        fmt::format("the run in '{}' cannot be resumed: '{}' {}\nPut back the file that the run "
                    "wrote, or start afresh in another folder.",
                    folder_.path(), file, fault));
  };
  if (!path_exists(file)) refuse("is missing");
  const io::ChainReaders readers = io::open_chains({file});
  const io::ChainFacts& facts = readers.front()->facts();
  if ((facts.draws > 0 && *facts.columns != layout_.columns) ||
      facts.text("seed") != std::to_string(run_.seed) || facts.count("id") != run_of(chain).id) {
    refuse("is not the one that it wrote");
  }
  if (facts.draws < draws) refuse(fmt::format("has {}, but had {}", count_of(facts.draws, "draw"), draws));
}

// The files are made anew, since their first comments may grow. If one cannot be, all are put back.
void FolderSink::reopen_chains() {
  std::vector<std::string> replaced;
  try {
    for (int chain = 0; chain < layout_.chains; ++chain) {
      if (earlier_[chain].draws == 0) continue;
      const std::string whole = set_aside(path(chain, draws_ending()));
      replaced.push_back(path(chain, draws_ending()));
      copy_earlier_rows(chain, whole);
    }
  } catch (const InputError&) {
    for (const std::string& file : replaced) rename_file(file + kUncut, file);
    throw;
  }
  for (int chain = 0; chain < layout_.chains; ++chain) {
    remove_file(path(chain, draws_ending()) + kUncut);
    if (earlier_[chain].draws > 0) continue;
    for (const std::string_view ending : {draws_ending(), kConfigEnding, kMetricEnding})
      remove_file(path(chain, ending));
  }
}

void FolderSink::copy_earlier_rows(int chain, const std::string& whole) {
  const EarlierChain& earlier = earlier_[chain];
  chains_[chain].earlier_counts = earlier.counts;
  open_chain(chain);
  if (earlier.adaptation) take_adaptation(chain, *earlier.adaptation);
  chains_[chain].writer->copy_rows(whole, earlier.draws);
  sync_file(path(chain, draws_ending()));
  chains_[chain].draws = earlier.draws;
}

std::string FolderSink::head_of(int chain, const io::RunRecord& run, size_t padding) const {
  return io::head_comments(run, padding) + io::transition_comments(chains_[chain].earlier_counts);
}

std::string_view FolderSink::draws_ending() const { return format_ == Format::Csv ? ".csv" : ".arrow"; }

bool FolderSink::is_complete() const {
  return std::ranges::all_of(chains_, [&](const Chain& chain) { return chain.draws == layout_.draws; });
}

void FolderSink::take_row(const Row& row) {
  chains_[row.chain].writer->write_row(row.values);
  chains_[row.chain].draws += row.warmup ? 0 : 1;
}

void FolderSink::take_adaptation(int chain, const Adaptation& adaptation) {
  const auto& [step_size, metric, dense] = adaptation;
  const io::MetricForm form = dense ? io::MetricForm::Dense : io::MetricForm::Diagonal;
  chains_[chain].writer->write_comments(io::adaptation_comments(step_size, metric, form));
  replace_file(path(chain, kMetricEnding), io::metric_json(step_size, metric, form));
}

void FolderSink::take_transitions(int chain, const io::TransitionCounts& counts) {
  chains_[chain].counts = counts;
}

std::vector<std::string> FolderSink::flush() {
  std::vector<std::string> files;
  for (int index = 0; index < layout_.chains; ++index) {
    Chain& chain = chains_[index];
    if (std::exchange(chain.flushed_draws, chain.draws) < chain.draws) chain.writer->flush();
    if (chain.draws > 0) files.push_back(path(index, draws_ending()));
  }
  return files;
}

void FolderSink::finish(std::span<const Timing> timings) {
  FolderContents contents;
  int& shortest = contents.draws;
  for (const Chain& chain : chains_) {
    if (chain.draws > 0 && (shortest == 0 || chain.draws < shortest)) shortest = chain.draws;
  }
  for (int chain = 0; chain < layout_.chains; ++chain) {
    const std::string file = path(chain, draws_ending());
    if (chains_[chain].draws == 0) {
      remove_file(file);
      continue;
    }
    if (chains_[chain].draws > shortest) {
      finish_chain(chain, chains_[chain].draws, timings[chain]);
      keep_whole_copy(file);
      contents.cut = true;
    }
    finish_chain(chain, shortest, timings[chain]);
    contents.files.push_back(file);
  }
  contents_ = std::move(contents);
  // A run that is asked to stop does so at once, and is likely to be resumed.
  for_each_in_parallel(chains_.size(), format_ == Format::Arrow ? threads_ : 1, [&](size_t chain) {
    if (chains_[chain].draws > 0 && !is_stop_requested()) chains_[chain].writer->compact();
  });
}

io::ChainReaders FolderSink::read_back() const {
  return contents_ ? io::open_chains(contents_->files) : io::ChainReaders();
}

void FolderSink::extend(int iterations) {
  is_extended_ = true;
  chains_.clear();
  for (io::Setting& member : run_.method.members) {
    if (member.name == "num_samples") member.value = std::to_string(iterations);
  }
}

void FolderSink::finish_chain(int chain, int draws, const Timing& timing) {
  io::ChainWriter& writer = *chains_[chain].writer;
  io::RunRecord run = run_of(chain);
  if (draws < layout_.draws) {
    const size_t padding = correct_count(run.method, draws);
    writer.cut(layout_.warmup_rows + draws, head_of(chain, run, padding));
  }
  writer.write_comments(io::timing_comments(timing.warmup, timing.sampling) +
                        io::transition_comments(chains_[chain].counts) + io::precision_comments(precision_));
  writer.flush();
  replace_file(path(chain, kConfigEnding),
               io::config_json(run, FitFolder::chain_name(run.id, draws_ending())));
}

io::RunRecord FolderSink::run_of(int chain) const {
  io::RunRecord run = run_;
  run.id = layout_.first_id + chain;
  run.chains = layout_.chains;
  run.start_group = layout_.start_groups == 0 ? 0 : chain % layout_.start_groups + 1;
  return run;
}

std::string FolderSink::path(int chain, std::string_view ending) const {
  return folder_.chain_path(layout_.first_id + chain, ending);
}

}  // namespace stanpede::fitting
