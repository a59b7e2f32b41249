#include "platform/interrupt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace stanpede {
namespace {

constexpr int32_t kPatience = std::chrono::seconds(2) / Interrupt::kTick;

constinit const Interrupt kNever;
thread_local const Interrupt* heeded = nullptr;

}  // namespace

Interrupted::Interrupted(int line)
    : std::runtime_error(line == 0 ? ""
                                   : fmt::format("The program was still at work on line {}. Check that its "
                                                 "loops and recursions always end.\n",
                                                 line)) {}

const Interrupt* Interrupt::current() { return heeded; }

void Interrupt::request() {
  int32_t none = 0;
  ticks_.compare_exchange_strong(none, 1);
}

void Interrupt::tick() {
  if (const int32_t ticks = ticks_; ticks > 0 && ticks < kAtOnce) ++ticks_;
}

bool is_stop_requested() { return heeded != nullptr && heeded->is_requested(); }

InterruptScope::InterruptScope(const Interrupt* interrupt) : outer_(std::exchange(heeded, interrupt)) {}

InterruptScope::~InterruptScope() { heeded = outer_; }

Deadline::Deadline()
    : ticks(&(heeded != nullptr ? heeded : &kNever)->ticks_),
      end(std::min(ticks->load(std::memory_order_relaxed) + kPatience, Interrupt::kAtOnce)) {}

}  // namespace stanpede
