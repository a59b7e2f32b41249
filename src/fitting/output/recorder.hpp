// Completes an algorithm's points with the model's outputs, and hands the rows to a sink.
#pragma once

#include <memory>
#include <mutex>

#include "fitting/output/sink.hpp"
#include "model/model.hpp"

namespace stanpede::fitting {

struct Rejections {
  int64_t count = 0;
  std::string first;  // the message
};

// Calls for different chains may overlap.
class Recorder {
 public:
  // Begins the sink. `layout` has only the algorithm's own columns: the model's kept ones are added here.
  Recorder(const model::Model& model, uint64_t seed, Layout layout, Sink& sink, model::Keep keep = {});

  // `row` has a point, and only the algorithm's own values. `index` picks the outputs' random numbers.
  void record(Row row, int64_t index);

  // Of rows whose outputs the program rejected, so that they hold NaN.
  const Rejections& rejections() const { return rejections_; }

 private:
  // There are as many as threads have needed at once.
  struct Workspace {
    std::unique_ptr<model::OutputWriter> outputs;
    std::vector<double> values;
  };

  Workspace take_workspace();

  const model::Model& model_;
  model::Keep keep_;
  size_t outputs_;
  uint64_t seed_;
  int first_id_;
  Sink& sink_;

  std::mutex mutex_;  // guards the rest
  std::vector<Workspace> idle_;
  Rejections rejections_;
};

}  // namespace stanpede::fitting
