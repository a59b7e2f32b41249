// Rows for points that are all known in advance, so that threads can share the work of their outputs.
#pragma once

#include <functional>

#include "fitting/output/recorder.hpp"
#include "fitting/summary/warnings.hpp"
#include "inference/evaluator.hpp"

namespace stanpede::fitting {

// What the algorithms other than NUTS take besides their own settings.
struct RunSettings {
  uint64_t seed = 0;
  int id = 1;  // of the first chain or path; it picks the random streams
  int threads = 1;
  model::Keep keep;  // the variables to write
  // If set, is asked often, on the caller's thread. False stops the run.
  std::function<bool()> keep_going;

  bool goes_on() const { return !keep_going || keep_going(); }
};

struct RunOutcome {
  bool stopped = false;  // before the end. If that was before the first row, the sink was not begun
  std::vector<Warning> warnings;
};

class PointTable {
 public:
  // Sets a row's point and the algorithm's own values. Gives the chain id and the index that pick the random
  // numbers of its outputs. Any thread may call it.
  using Fill =
      std::function<std::pair<int, int64_t>(int row, std::span<double> point, std::span<double> own)>;

  // Begins the sink. `layout` has only the algorithm's own columns.
  PointTable(const model::Model& model, const RunSettings& run, inference::Workers& workers, Layout layout,
             Sink& sink);

  // Writes a chain's rows, of which the layout's first are not draws. If it fails, it finishes the sink.
  void write(int chain, int rows, const Fill& fill);
  // Finishes the sink. `search_seconds` went into finding the points.
  void finish(double search_seconds, RunOutcome& outcome);

 private:
  struct Slot {
    std::vector<double> point;
    std::vector<double> values;
    std::string rejection;
  };

  void write_block(int chain, int first, std::span<Slot> slots, const Fill& fill);

  const model::Model& model_;
  const RunSettings& run_;
  inference::Workers& workers_;
  Layout layout_;
  Sink& sink_;
  std::vector<std::unique_ptr<model::OutputWriter>> outputs_;  // for each worker
  std::vector<Timing> timings_;
  Rejections rejections_;
  bool stopped_ = false;
};

}  // namespace stanpede::fitting
