// Threads that share out short bursts of work, many thousand times a second.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <vector>

#include "platform/interrupt.hpp"
#include "platform/threads.hpp"

namespace stanpede {

// Waking a thread takes as long as a burst, so between bursts the members spin for a while before they sleep.
// A member keeps its number, and so its data stays in its core's cache.
class Team {
 public:
  // The caller is member 0. The team is smaller if threads are scarce.
  explicit Team(int size);
  ~Team();

  int size() const { return static_cast<int>(failures_.size()); }

  // Each member calls work(member). Waits for all, and rethrows the first one's exception.
  void run(const std::function<void(int)>& work);

 private:
  void serve(int member);
  void do_share(int member);

  const std::function<void(int)>* work_ = nullptr;  // none asks the members to leave
  const Interrupt* interrupt_ = nullptr;            // the caller's
  std::vector<std::exception_ptr> failures_;
  std::atomic<uint32_t> bursts_ = 0;
  std::atomic<uint32_t> unfinished_ = 0;
  std::vector<Thread> others_;
};

}  // namespace stanpede
