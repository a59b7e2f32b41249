// How one user's stanpede processes on a machine keep out of each other's way, as when R starts one for each
// chain. There is no daemon: they meet in small files among the temporary ones. None of this changes a
// result, a process that dies holds nothing, and where the files cannot be made each process acts as if it
// were alone.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "platform/descriptor.hpp"

namespace stanpede {

// available_cores(), divided among the processes that run on the same cores and have asked within the last
// half second. At least 1. It changes as they come and go, so ask before each burst of work: that takes some
// nanoseconds, on any thread.
int fair_share_of_cores();

// A GPU that switches between processes for each short kernel spends most of its time switching. So they take
// turns of some hundredths of a second, which end early if the holder leaves the card idle. Hold one of these
// from each launch to the end of its wait. Threads share their process's turn.
class CardTurn {
 public:
  struct Queue;
  // It lasts as long as the process. Null, for which nobody waits, if `card` is empty.
  static Queue* queue_for(const std::string& card);

  explicit CardTurn(Queue* queue);
  CardTurn(const CardTurn&) = delete;
  CardTurn& operator=(const CardTurn&) = delete;
  ~CardTurn();

 private:
  Queue* queue_;
};

// A share, from 0 to 1, of a card's memory. It waits until the claims of other processes leave room, unless
// this process holds a claim already. A stop throws Interrupted. `on_wait` is called once, before any
// waiting.
class MemoryClaim {
 public:
  MemoryClaim(const std::string& card, double share, const std::function<void()>& on_wait);
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim();

 private:
  Descriptor file_;
};

// Lets one process or thread at a time do the job of that name. The holder may have been suspended, so after
// `patience` the next goes ahead without the lock.
class JobLock {
 public:
  JobLock(const std::string& job, std::chrono::milliseconds patience);

 private:
  Descriptor file_;
};

}  // namespace stanpede
