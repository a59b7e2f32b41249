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

}  // namespace stanpede::compiler
