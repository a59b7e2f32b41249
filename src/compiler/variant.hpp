// The programs that are made of one density. Mixed precision runs its trajectories on the second, and
// corrects them with the third.
#pragma once

#include <cstdint>

namespace stanpede::compiler {

enum class Variant : uint8_t {
  Gradient,         // the log density and its gradient, in float64
  Float32Gradient,  // the same, with its long loops and their data in float32
  Value,            // the log density alone, in float64
};

// The seconds that each is expected to take for all chains, where it would run.
struct PrecisionForecast {
  bool has_float32 = false;  // if not, the model has no use for mixed precision, or no way to it
  double gradient_seconds = 0;
  double float32_seconds = 0;
  double value_seconds = 0;
  double start_seconds = 0;  // to compile the last two
};

}  // namespace stanpede::compiler
