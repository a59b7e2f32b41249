// One gradient from several devices, or several ranks.
#pragma once

#include <memory>
#include <vector>

#include "model/model.hpp"
#include "targets/device.hpp"

namespace stanpede::model {

// The slots that one of `count` parts evaluates: by rows all, and by chains every count-th.
struct Part {
  Split split;
  int index = 0;
  int count = 1;

  int slots_of(int all) const { return split == Split::Rows ? all : (all + count - 1 - index) / count; }
  int whole_slot(int own) const { return split == Split::Rows ? own : index + (own * count); }
};

// A batch whose points and results lie in host memory, for `run` to deal out and to sum. A result is the log
// density, the gradient, and then a mark of failure that can be summed too.
class GatheredBatch : public targets::Batch {
 public:
  GatheredBatch(int dimension, int slots);

  std::span<double> input(int slot) override { return points(slot + 1).last(dimension_); }
  std::span<const double> output(int slot) override { return results(slot + 1).last(dimension_ + 2); }
  ir::Runtime& runtime(int slot) override { return runtimes_[slot]; }

  // Of the first `count` slots.
  std::span<double> points(int count) {
    return std::span(points_).first(static_cast<size_t>(count) * dimension_);
  }
  std::span<double> results(int count) { return std::span(results_).first(count * (dimension_ + size_t{2})); }

 protected:
  // Runs one part's slots among the first `count`. Parts may do so side by side.
  void run_part(targets::Batch& batch, const Part& part, int count);
  void add_results(targets::Batch& batch, const Part& part, int count);
  // Turns the summed marks into failures.
  void settle(int count);

 private:
  int dimension_;
  std::vector<double> points_;
  std::vector<double> results_;
  std::vector<ir::Runtime> runtimes_;
};

// The parts run side by side, a thread each. By rows, their results are added in their order.
std::unique_ptr<targets::Executable> join_devices(std::vector<std::unique_ptr<targets::Executable>> parts,
                                                  Split split, int dimension);

}  // namespace stanpede::model
