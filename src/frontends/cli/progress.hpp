// How far sampling has come, on standard error: one line that is redrawn on a terminal, else a plain line now
// and then.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "inference/hmc/sampler.hpp"
#include "support/stopwatch.hpp"
#include "targets/live_use.hpp"

namespace stanpede::cli {

// Threads may share one.
class ProgressDisplay {
 public:
  ~ProgressDisplay() { clear(); }

  // Starts the clock.
  void begin(const targets::DeviceInfo& device);
  void update(const inference::Progress& progress);
  void clear();

  // Other text, which must not run into the line.
  void print(std::string_view text);

 private:
  struct Mark {
    double seconds = 0;
    double share = 0;
    int64_t gradients = 0;
  };

  std::string time_left(const Mark& now);
  const std::string& use(const Mark& now);
  void erase_line();

  std::mutex mutex_;
  std::string device_;
  std::optional<targets::LiveUse> live_use_;
  std::string use_;
  Mark use_read_;
  Stopwatch stopwatch_;
  Mark shown_;
  Mark older_;  // the pace is measured from here
  Mark newer_;
  bool has_updates_ = false;
  bool line_is_drawn_ = false;
};

}  // namespace stanpede::cli
