// A batch for all chains, of a density that runs on the host. Mixed precision needs one where a card has the
// float32 gradient, but no float64 or no room for it.
#pragma once

#include "density/density.hpp"

namespace stanpede::inference {

// For a density that prefers one batch, this is its own.
std::unique_ptr<DensityBatch> open_threaded(const Density& density, int slots, int threads);

}  // namespace stanpede::inference
