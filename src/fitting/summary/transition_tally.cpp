#include "fitting/summary/transition_tally.hpp"

#include "support/archive.hpp"

namespace stanpede::fitting {

void TransitionTally::take(const inference::Transition& transition, int max_depth) {
  ++counts_.transitions;
  counts_.divergences += transition.divergent ? 1 : 0;
  counts_.at_max_depth += max_depth > 0 && transition.depth >= max_depth ? 1 : 0;
  energy_.take(transition.energy);
}

io::TransitionCounts TransitionTally::counts() const {
  io::TransitionCounts counts = counts_;
  counts.energy_fraction = energy_.value();
  return counts;
}

void TransitionTally::archive(const Archive& archive) {
  if (archive.restores() && !archive.has("transitions")) return;
  archive.count("transitions", counts_.transitions);
  archive.count("divergences", counts_.divergences);
  archive.count("at_max_depth", counts_.at_max_depth);
  energy_.archive(archive.group("energy"));
}

}  // namespace stanpede::fitting
