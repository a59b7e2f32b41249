// Stan's adaptation of a metric: the draws' variances or covariances, over windows that double in length.
#pragma once

#include "inference/hmc/chain_settings.hpp"
#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {

class MetricAdaptation {
 public:
  MetricAdaptation(size_t dimension, const ChainSettings& settings);

  // Takes the draw of each iteration of warm-up in turn, from 0. True if it has changed the metric.
  bool learn(int iteration, const Position& draw, Metric& metric);

  void archive(const Archive& archive);

 private:
  void add(const Vector& point, double count);
  Metric estimate(double count) const;
  void open_next_window();

  bool dense_;
  int windows_end_ = 0;
  int window_start_ = 0;
  int window_end_ = 0;
  Vector mean_;
  RowMatrix scatter_;  // sums of products of deviations: the whole matrix, or its diagonal as one row
};

}  // namespace stanpede::inference
