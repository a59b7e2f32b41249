#include "cli/recorder.hpp"

#include <algorithm>

#include "cli/fit_folder.hpp"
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
  for (int chain = 1; chain <= chains; ++chain) {
    writers_.emplace_back(chain_path(folder_, chain), settings, chain, columns);
  }
}

void Recorder::record(int chain, int draw, const inference::Chain& state) {
  io::CsvWriter& writer = writers_[chain];
  if (draw == 0 && settings_.adapts) writer.write_adaptation(state.step_size(), state.metric().inverse);
  if (draw % settings_.thin != 0) return;

  Workspace workspace = take_workspace();
  std::vector<double>& row = workspace.row;
  set_sampler_values(state.transition(), settings_.adapts, row);
  const size_t outputs = model_.columns().size();
  row.resize(row.size() + outputs);
  std::string rejection =
      workspace.outputs->write(state.draw(), settings_.seed, chain + 1, draw, std::span(row).last(outputs));
  writer.write_row(row);

  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
  if (!rejection.empty() && recording_.rejected_rows++ == 0)
    recording_.first_rejection = std::move(rejection);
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
  for (int chain = 0; chain < std::ssize(writers_); ++chain) {
    io::CsvWriter& writer = writers_[chain];
    if (writer.rows() == 0) {
      remove_file(writer.path());
      continue;
    }
    const inference::ChainReport& report = sampler.report(chain);
    writer.finish(writer.rows(), report.warmup_seconds, report.sampling_seconds);
    if (writer.rows() > shortest) {
      copy_file(writer.path(), uncut_chain_path(folder_, chain + 1));
      writer.finish(shortest, report.warmup_seconds, report.sampling_seconds);
      recording_.cut = true;
    }
    recording_.files.push_back(writer.path());
  }
  return recording_;
}

}  // namespace stanpede::cli
