// What a chain's transitions after warm-up have met. Thinned draws show only a part of it.
#pragma once

#include <cmath>
#include <cstdint>

namespace stanpede::io {

struct TransitionCounts {
  int64_t transitions = 0;
  int64_t divergences = 0;
  int64_t at_max_depth = 0;
  double energy_fraction = NAN;  // E-BFMI
};

}  // namespace stanpede::io
