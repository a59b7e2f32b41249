// How a request to stop reaches a program that is in an endless loop.
//
// Note [Stopping]. An algorithm asks between its steps whether to go on, and so ends in good order. A step
// may never end, though. So while a request stands, the thread that watches the work counts ticks
// (watch.hpp). Each run of a Stan program sets itself a deadline in ticks, which its long loops and its calls
// look at. That costs one load, since without a request the count stands still. Past its deadline a run
// throws Interrupted.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <stdexcept>

namespace stanpede {

// Work was given up, because a stop was asked for. The message is empty, or a whole line on what was running.
class Interrupted : public std::runtime_error {
 public:
  // With the line of the Stan program that was still running, if that is known.
  explicit Interrupted(int line = 0);
  using std::runtime_error::runtime_error;
};

// A request to stop one piece of work. Any thread may use it, and so may a signal handler.
class Interrupt {
 public:
  static constexpr std::chrono::milliseconds kTick{100};

  // The one that the calling thread heeds, or null. A new thread takes that of its starter.
  static const Interrupt* current();

  void request();
  // Ends the runs under way at once, and all later ones.
  void insist() { ticks_ = kAtOnce; }
  void withdraw() { ticks_ = 0; }
  bool is_requested() const { return ticks_ > 0; }
  // Counts only once there is a request.
  void tick();

 private:
  friend struct Deadline;
  static constexpr int32_t kAtOnce = 1 << 30;

  std::atomic<int32_t> ticks_ = 0;
};

// Whether the calling thread's work has been asked to stop.
bool is_stop_requested();

// Makes the calling thread heed an Interrupt.
class InterruptScope {
 public:
  explicit InterruptScope(const Interrupt* interrupt);
  InterruptScope(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  const Interrupt* outer_;
};

// Two seconds after a stop is asked for, or after its making if that is later. Compiled code reads the
// fields.
struct Deadline {
  Deadline();

  // Throws Interrupted if it has passed.
  void check(int line = 0) const {
    if (ticks->load(std::memory_order_relaxed) >= end) throw Interrupted(line);
  }

  const std::atomic<int32_t>* ticks;
  int32_t end;
};

}  // namespace stanpede
