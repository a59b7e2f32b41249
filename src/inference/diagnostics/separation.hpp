// Finds chains that stay in another region than the rest, as in a mode of their own.
#pragma once

#include <span>
#include <vector>

namespace stanpede::inference {

// The chains, from 0, on the side of a gap that has fewer of them, or else on its lower side. Empty if the
// chains leave no gap. A gap parts the middle halves of long chains' draws, and all the draws of short ones.
// The draws come chain after chain.
std::vector<int> chains_apart(std::span<const double> draws, int chains);

// A chain may be stuck for only a part of its draws. This cuts each into up to ten stretches, and says of
// each draw whether its stretch lies far from the typical one, on the side of the furthest. Empty if none
// does.
std::vector<bool> stretches_apart(std::span<const double> draws, int chains);

}  // namespace stanpede::inference
