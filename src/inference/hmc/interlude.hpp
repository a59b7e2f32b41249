// A chain's work between two trajectories on a device, on a thread of its own. It takes up to milliseconds,
// or seconds if it fits a map, for which the chain's slot waits while the others go on.
#pragma once

#include <atomic>
#include <exception>
#include <functional>

#include "density/leapfrog.hpp"
#include "platform/threads.hpp"

namespace stanpede::inference {

class Interlude {
 public:
  Interlude();
  Interlude(const Interlude&) = delete;
  ~Interlude();

  // `post` gets a stand-in for the slot, which lasts until the next start, and posts the next order there.
  // `afterwards` follows on the same thread, while the slot may be under way again. The last interlude must
  // be finished.
  using Post = std::function<void(const LeapfrogSlot& stand_in)>;
  void start(const LeapfrogSlot& slot, Post post, std::function<void()> afterwards);

  // These two hand the order on to the slot, and rethrow what `post` threw. The second waits for all the
  // work.
  void resume_if_posted();
  void finish();

 private:
  void serve();
  void work();

  Post post_;  // empty to end the thread
  std::function<void()> afterwards_;
  LeapfrogOrder* waiting_ = nullptr;  // the slot's own order
  LeapfrogOrder order_;
  LeapfrogSlot stand_in_ = {};
  std::exception_ptr failure_;
  std::atomic<bool> is_posted_ = true;
  std::atomic<bool> has_work_ = false;
  Thread thread_;  // last, so that it ends first
};

}  // namespace stanpede::inference
