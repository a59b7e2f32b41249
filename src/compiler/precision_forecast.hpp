// What mixed precision would gain, from figures alone.
#pragma once

#include <string>

namespace stanpede::compiler {

// The seconds that each variant is expected to take for all chains, where it would run. They decide a fit's
// draws, so they depend on no clock and, on a CPU, neither on the machine nor on its threads.
struct PrecisionForecast {
  bool has_float32 = false;
  std::string obstacle;  // why not, as a clause
  double gradient_seconds = 0;
  double float32_seconds = 0;
  double value_seconds = 0;
  // To compile each.
  double float32_start_seconds = 0;
  double value_start_seconds = 0;
};

}  // namespace stanpede::compiler
