#pragma once

#include <optional>

#include "fitting/output/sink.hpp"

namespace stanpede::fitting {

// What a chain had given its sink at a checkpoint.
struct EarlierChain {
  int draws = 0;
  std::optional<Adaptation> adaptation;
  io::TransitionCounts counts;  // if it is thinned
};

}  // namespace stanpede::fitting
