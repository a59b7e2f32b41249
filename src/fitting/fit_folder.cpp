#include "fitting/fit_folder.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>

#include "fitting/fit_notes.hpp"
#include "fitting/version.hpp"
#include "io/arrow_writer.hpp"
#include "io/csv_writer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "targets/device.hpp"

namespace stanpede::fitting {
namespace {

constexpr std::string_view kPrefix = "chain-";
constexpr std::array<std::string_view, 6> kEndings = {".csv",         ".csv.uncut",   ".arrow",
                                                      ".arrow.uncut", "_config.json", "_metric.json"};

// Of rows on their way to Arrow files, for all chains together.
constexpr size_t kBufferBytes = size_t{64} << 20;

bool names_chain(std::string_view name) {
  const size_t end = name.find_first_not_of("0123456789", kPrefix.size());
  return name.starts_with(kPrefix) && end > kPrefix.size() && end < name.size() &&
         std::find(kEndings.begin(), kEndings.end(), name.substr(end)) != kEndings.end();
}

std::vector<std::string> chain_files(const std::string& folder) {
  std::vector<std::string> names = is_folder(folder) ? list_folder(folder) : std::vector<std::string>();
  std::erase_if(names, [](const std::string& name) { return !names_chain(name) && name != kNotesFile; });
  return names;
}

std::string default_folder(const std::string& program, bool overwrite, std::string_view ending) {
  const std::string first = fmt::format("{}-{}", file_stem(program), ending);
  std::string folder = first;
  for (int number = 2; !overwrite && path_exists(folder); ++number)
    folder = fmt::format("{}-{}", first, number);
  return folder;
}

// Readers hold the comments to the count of rows. Gives the digits that the count has lost.
size_t correct_count(io::Setting& method, int rows) {
  int64_t draws = rows;
  for (const io::Setting& member : method.members) {
    if (member.name == "thin") draws *= std::stoi(member.value);
  }
  for (io::Setting& member : method.members) {
    if (member.name != "num_samples" || draws >= std::stoi(member.value)) continue;
    const size_t digits = member.value.size();
    member.value = std::to_string(draws);
    return digits - member.value.size();
  }
  return 0;
}

}  // namespace

std::string choose_fit_folder(const std::string& wanted, const std::string& program, bool overwrite,
                              std::string_view ending) {
  std::string folder = wanted.empty() ? default_folder(program, overwrite, ending) : wanted;
  if (path_exists(folder) && !is_folder(folder)) {
    throw InputError(
        fmt::format("'{}' is a file, but --output names a folder, which gets a file for each chain", folder));
  }
  if (!overwrite && !chain_files(folder).empty()) {
    throw InputError(
        fmt::format("'{}' holds the draws of an earlier run\nChoose another --output, or add --overwrite to "
                    "replace them.",
                    folder));
  }
  return folder;
}

io::RunRecord record_run(const model::Model& model, const std::string& program, uint64_t seed,
                         io::Setting method) {
  return {.method = std::move(method),
          .version = version(),
          .model = file_stem(program),
          .device = model.device().id,
          .device_name = model.device().name,
          .start_time = fmt::format("{:%F %T} UTC", fmt::gmtime(std::time(nullptr))),
          .seed = seed};
}

FolderSink::FolderSink(FolderOptions options, io::RunRecord run)
    : options_(std::move(options)), run_(std::move(run)) {}

void FolderSink::begin(const Layout& layout) {
  layout_ = layout;
  make_folder(options_.folder);
  if (options_.overwrite) {
    for (const std::string& name : chain_files(options_.folder))
      remove_file(join_path(options_.folder, name));
  }
  for (int chain = 0; chain < layout.chains; ++chain) chains_.push_back({open_writer(chain)});
}

std::unique_ptr<io::ChainWriter> FolderSink::open_writer(int chain) const {
  const std::string file = path(chain, draws_ending());
  const std::string comments = io::head_comments(run_of(chain));
  if (options_.format == Format::Csv) return std::make_unique<io::CsvWriter>(file, comments, layout_.columns);
  return std::make_unique<io::ArrowWriter>(file, comments, layout_.columns, kBufferBytes / layout_.chains);
}

std::string_view FolderSink::draws_ending() const {
  return options_.format == Format::Csv ? ".csv" : ".arrow";
}

void FolderSink::take_row(const Row& row) {
  chains_[row.chain].writer->write_row(row.values);
  chains_[row.chain].draws += row.warmup ? 0 : 1;
}

void FolderSink::take_adaptation(int chain, const Adaptation& adaptation) {
  const auto& [step_size, metric, dense] = adaptation;
  chains_[chain].writer->write_comments(io::adaptation_comments(step_size, metric, dense));
  write_file(path(chain, "_metric.json"), io::metric_json(step_size, metric, dense));
}

void FolderSink::finish(std::span<const Timing> timings) {
  int& shortest = contents_.draws;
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
      copy_file(file, file + ".uncut");
      contents_.cut = true;
    }
    finish_chain(chain, shortest, timings[chain]);
    contents_.files.push_back(file);
  }
}

void FolderSink::finish_chain(int chain, int draws, const Timing& timing) {
  io::ChainWriter& writer = *chains_[chain].writer;
  io::RunRecord run = run_of(chain);
  if (draws < layout_.draws) {
    const size_t padding = correct_count(run.method, draws);
    writer.cut(layout_.warmup_rows + draws, io::head_comments(run).insert(1, padding, ' '));
  }
  writer.write_comments(io::timing_comments(timing.warmup, timing.sampling));
  writer.flush();
  write_file(path(chain, "_config.json"), io::config_json(run, file_name(chain, draws_ending())));
}

io::RunRecord FolderSink::run_of(int chain) const {
  io::RunRecord run = run_;
  run.id = layout_.first_id + chain;
  run.start_group = layout_.start_groups == 0 ? 0 : chain % layout_.start_groups + 1;
  return run;
}

std::string FolderSink::file_name(int chain, std::string_view ending) const {
  return fmt::format("{}{}{}", kPrefix, layout_.first_id + chain, ending);
}

std::string FolderSink::path(int chain, std::string_view ending) const {
  return join_path(options_.folder, file_name(chain, ending));
}

}  // namespace stanpede::fitting
