// Picks where chains start. From a random point, a chain may fall into a mode that has next to no mass, and
// never leave it. So each chain first sends out a few short runs, and starts where a sound one ended.
#pragma once

#include "inference/sampler.hpp"

namespace stanpede::inference {

// Gives a random start for each chain, or throws InputError.
using StartMaker = std::function<std::vector<Position>(uint64_t seed)>;

struct Scouted {
  void archive_costs(const Archive& archive);

  std::vector<Position> starts;
  int64_t gradients = 0;  // of all chains together
  double seconds = 0;     // of the average chain
};

// A chain's start depends on the seed and its id alone. Modes of like mass get equal chances, so R-hat still
// shows them. `keep_going` is as the sampler's, and sees no iterations done. `earlier` is what a
// checkpoint saved, if the scouts are to go on from one.
Scouted scout(const Density& density, const ChainSettings& settings, const StartMaker& make_starts,
              int threads, const std::function<bool(const Progress&)>& keep_going,
              const Checkpoints& checkpoints = {}, const Archive* earlier = nullptr);

}  // namespace stanpede::inference
