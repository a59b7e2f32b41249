// Stan's adaptation of a diagonal metric: the variances of the draws, over windows that double in length.
#pragma once

#include "inference/hamiltonian.hpp"

namespace stanpede::inference {

// How warm-up is divided, in iterations. In the two buffers only the step size is tuned.
struct WarmupPlan {
  // Stan's 75, 25 and 50 where they fit. Below 20 iterations there is no window.
  static WarmupPlan for_length(int warmup);

  int first_buffer = 0;
  int first_window = 0;
  int last_buffer = 0;
};

class MetricAdaptation {
 public:
  MetricAdaptation(size_t dimension, int warmup);

  // Takes the draw of each iteration of warm-up in turn, from 0. True if it has changed the metric.
  bool learn(int iteration, const Position& draw, Metric& metric);

 private:
  void open_window(int start, int64_t length);

  int windows_end_;
  int window_start_ = 0;
  int window_end_ = 0;
  Vector mean_;
  Vector squared_deviations_;
};

}  // namespace stanpede::inference
