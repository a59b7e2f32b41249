#include "cli/recorder.hpp"

#include <algorithm>

#include "io/side_files.hpp"
#include "support/files.hpp"

namespace stanpede::cli {
namespace {

std::vector<std::string> sampler_columns(bool adapts) {
  if (!adapts) return {"lp__", "accept_stat__"};
  return {"lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"};
}

void set_sampler_values(const inference::Transition& t, bool adapts, std::vector<double>& row) {
  if (adapts) {
    row = {t.log_density,           t.acceptance, t.step_size, 1.0 * t.depth, 1.0 * t.leapfrogs,
           t.divergent ? 1.0 : 0.0, t.energy};
  } else {
    row = {0, 0};
  }
}

}  // namespace

Recorder::Recorder(const model::Model& model, std::string folder, const io::SampleSettings& settings,
                   int chains)
    : model_(model), folder_(std::move(folder)), settings_(settings) {
  std::vector<std::string> columns = sampler_columns(settings.adapts);
  columns.insert(columns.end(), model.columns().begin(), model.columns().end());
  writers_.reserve(chains);
  for (int chain = 0; chain < chains; ++chain) {
    writers_.emplace_back(path(chain, ChainFile::Draws), settings, chain + 1, columns);
  }
}

void Recorder::record(const inference::Draw& draw) {
  io::CsvWriter& writer = writers_[draw.chain];
  if (draw.index == 0 && settings_.adapts)
    writer.write_adaptation(draw.transition.step_size, draw.metric->inverse);
  if (draw.index % settings_.thin != 0) return;

  Workspace workspace = take_workspace();
  std::vector<double>& row = workspace.row;
  set_sampler_values(draw.transition, settings_.adapts, row);
  const size_t outputs = model_.columns().size();
  row.resize(row.size() + outputs);
  std::string rejection = workspace.outputs->write(draw.point, settings_.seed, draw.chain + 1, draw.index,
                                                   std::span(row).last(outputs));
  writer.write_row(row);

  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
  if (!rejection.empty() && recording_.rejected_rows++ == 0)
    recording_.first_rejection = std::move(rejection);
}

std::string Recorder::path(int chain, ChainFile kind) const {
  return join_path(folder_, chain_file_name(chain + 1, kind));
}

Recorder::Workspace Recorder::take_workspace() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return {.outputs = model_.open_outputs()};
  Workspace workspace = std::move(idle_.back());
  idle_.pop_back();
  return workspace;
}

Recording Recorder::finish(const inference::Sampler& sampler) {
  int& shortest = recording_.draws;
  for (const io::CsvWriter& writer : writers_) {
    if (writer.rows() > 0 && (shortest == 0 || writer.rows() < shortest)) shortest = writer.rows();
  }
  for (int chain = 0; chain < std::ssize(writers_); ++chain) finish_chain(chain, sampler);
  return recording_;
}

void Recorder::finish_chain(int chain, const inference::Sampler& sampler) {
  io::CsvWriter& writer = writers_[chain];
  if (writer.rows() == 0) return remove_file(writer.path());
  const inference::ChainReport& report = sampler.report(chain);
  writer.finish(writer.rows(), report.warmup_seconds, report.sampling_seconds);
  if (writer.rows() > recording_.draws) {
    copy_file(writer.path(), path(chain, ChainFile::UncutDraws));
    writer.finish(recording_.draws, report.warmup_seconds, report.sampling_seconds);
    recording_.cut = true;
  }
  write_file(
      path(chain, ChainFile::Config),
      io::config_json(settings_, chain + 1, chain_file_name(chain + 1, ChainFile::Draws), recording_.draws));
  if (settings_.adapts) {
    const inference::Chain& state = sampler.chain(chain);
    write_file(path(chain, ChainFile::Metric), io::metric_json(state.step_size(), state.metric().inverse));
  }
  recording_.files.push_back(writer.path());
}

}  // namespace stanpede::cli
