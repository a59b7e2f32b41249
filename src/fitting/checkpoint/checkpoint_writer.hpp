// When a checkpoint is taken, and how it reaches the disk.
#pragma once

#include <future>

#include "fitting/output/folder_sink.hpp"
#include "inference/hmc/checkpoints.hpp"
#include "platform/threads.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::fitting {

// The chains wait only while their state is copied. A fault in the writing is thrown by the next call.
class CheckpointWriter {
 public:
  // `earlier_seconds` are those that the run took before it was resumed.
  CheckpointWriter(FolderSink& sink, int chains, int dimension, double earlier_seconds);

  bool is_due();
  void save(const inference::StateSaver& save_state);
  // Until the last one is in place.
  void wait();

  double run_seconds() const { return earlier_seconds_ + since_start_.seconds(); }

 private:
  FolderSink& sink_;
  double earlier_seconds_;
  Stopwatch since_start_;
  Stopwatch since_due_;
  double cost_;  // of the last one, in seconds
  size_t bytes_ = 0;
  std::future<double> writing_;  // gives its seconds
  Thread writer_;
};

}  // namespace stanpede::fitting
