#include "fitting/output/point_table.hpp"

#include <algorithm>

#include "support/stopwatch.hpp"

namespace stanpede::fitting {
namespace {

// Rows are made a block at a time, and then handed over in order.
constexpr size_t kRowsForEachWorker = 32;
constexpr size_t kValuesInBlock = size_t{1} << 22U;

}  // namespace

PointTable::PointTable(const model::Model& model, const RunSettings& run, inference::Workers& workers,
                       Layout layout, Sink& sink)
    : model_(model),
      run_(run),
      workers_(workers),
      layout_(std::move(layout)),
      sink_(sink),
      outputs_(workers.size()),
      timings_(layout_.chains) {
  outputs_.front() = model.open_outputs(run.keep);
  layout_.own_columns = layout_.columns.size();
  std::ranges::move(model.columns(run.keep), std::back_inserter(layout_.columns));
  sink.begin(layout_);
}

void PointTable::write(int chain, int rows, const Fill& fill) {
  const Stopwatch watch;
  const size_t workers = workers_.size();
  const size_t fitting = kValuesInBlock / (layout_.columns.size() + model_.dimension() + 1);
  std::vector<Slot> slots(
      std::min<size_t>(std::clamp(fitting, workers, kRowsForEachWorker * workers), rows),
      {std::vector<double>(model_.dimension()), std::vector<double>(layout_.columns.size())});
  try {
    for (int first = 0; first < rows && !stopped_;) {
      const std::span<Slot> block = std::span(slots).first(std::min<size_t>(slots.size(), rows - first));
      write_block(chain, first, block, fill);
      first += static_cast<int>(block.size());
      stopped_ = first < rows && !run_.goes_on();
    }
  } catch (...) {
    sink_.finish(timings_);
    throw;
  }
  timings_[chain].sampling = watch.seconds();
}

void PointTable::write_block(int chain, int first, std::span<Slot> slots, const Fill& fill) {
  workers_.for_each(static_cast<int>(slots.size()), [&](int k, int worker) {
    Slot& slot = slots[k];
    const std::span<double> values = slot.values;
    const auto [id, index] = fill(first + k, slot.point, values.first(layout_.own_columns));
    if (!outputs_[worker]) outputs_[worker] = model_.open_outputs(run_.keep);
    slot.rejection =
        outputs_[worker]->write(slot.point, run_.seed, id, index, values.subspan(layout_.own_columns));
  });
  for (const Slot& slot : slots) {
    sink_.take_row({.chain = chain,
                    .warmup = first++ < layout_.warmup_rows,
                    .values = slot.values,
                    .point = slot.point});
    if (!slot.rejection.empty() && rejections_.count++ == 0) rejections_.first = slot.rejection;
  }
}

void PointTable::finish(double search_seconds, RunOutcome& outcome) {
  for (Timing& timing : timings_) timing.warmup = search_seconds;
  sink_.finish(timings_);
  outcome.stopped = outcome.stopped || stopped_;
  std::ranges::move(rejection_warnings({}, rejections_), std::back_inserter(outcome.warnings));
}

}  // namespace stanpede::fitting
