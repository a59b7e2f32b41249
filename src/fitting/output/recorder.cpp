#include "fitting/output/recorder.hpp"

#include "platform/memory.hpp"
#include "support/wording.hpp"

namespace stanpede::fitting {
namespace {

OutOfMemory row_too_wide(const std::bad_alloc& failure, const model::Model& model) {
  return {failure, "writing draws of up to " + count_of(std::ssize(model.columns()), "value"),
          "Drop the large variables, or declare them within braces, where they are not written. Or use fewer "
          "chains."};
}

}  // namespace

Recorder::Recorder(const model::Model& model, uint64_t seed, Layout layout, Sink& sink, model::Keep keep) try
    : model_(model), keep_(std::move(keep)), seed_(seed), first_id_(layout.first_id), sink_(sink) {
  layout.own_columns = layout.columns.size();
  const std::vector<std::string> kept = model.columns(keep_);
  outputs_ = kept.size();
  layout.columns.insert(layout.columns.end(), kept.begin(), kept.end());
  sink.begin(layout);
} catch (const std::bad_alloc& failure) {
  throw row_too_wide(failure, model);
}

void Recorder::record(Row row, int64_t index) try {
  Workspace workspace = take_workspace();
  std::vector<double>& values = workspace.values;
  values.resize(row.values.size() + outputs_);
  std::copy(row.values.begin(), row.values.end(), values.begin());
  std::string rejection = workspace.outputs->write(row.point, seed_, first_id_ + row.chain, index,
                                                   std::span(values).last(outputs_));
  row.values = values;
  sink_.take_row(row);

  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
  if (!rejection.empty() && !row.warmup && rejections_.count++ == 0) rejections_.first = std::move(rejection);
} catch (const std::bad_alloc& failure) {
  throw row_too_wide(failure, model_);
}

Recorder::Workspace Recorder::take_workspace() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return {.outputs = model_.open_outputs(keep_)};
  Workspace workspace = std::move(idle_.back());
  idle_.pop_back();
  return workspace;
}

}  // namespace stanpede::fitting
