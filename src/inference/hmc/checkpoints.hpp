// How a run of chains offers its state.
//
// Note [State at a transition's start]. Random streams are named by the chain, the iteration and the
// transition within it, and a chain changes its position and its tuning only when a transition ends. So those
// two are all of its state, on the host, at any tick. A trajectory under way is never saved: a restored chain
// takes it again, bit for bit.
#pragma once

#include <functional>

namespace stanpede {
class Archive;
}

namespace stanpede::inference {

using StateSaver = std::function<void(const Archive&)>;

// Calls come one at a time, on any thread.
struct Checkpoints {
  // Asked about twenty times a second.
  std::function<bool()> is_due = [] { return false; };
  // When one is due, and when the run is stopped. The chains wait, and all their draws have been taken.
  std::function<void(const StateSaver&)> save = [](const StateSaver&) {};
};

}  // namespace stanpede::inference
