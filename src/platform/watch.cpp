#include "platform/watch.hpp"

#include <ctime>
#include <future>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "platform/system.hpp"
#include "platform/terminal.hpp"
#include "platform/threads.hpp"

namespace stanpede {
namespace {

constexpr int kTicksForDevice = std::chrono::seconds(3) / Interrupt::kTick;

// Counts a thread's entries into a DeviceWait and its exits, so it is odd within one.
using WaitCount = std::atomic<int64_t>;
constexpr int64_t kAbandoned = -2;

thread_local WaitCount* own_waits = nullptr;
std::atomic<bool> any_abandoned = false;

bool is_waiting(int64_t count) { return count % 2 == 1; }

struct Watched {
  Interrupt interrupt;
  WaitCount waits = 0;
  std::promise<void> outcome;
};

thread_local std::shared_ptr<Watched> own_watch;

// What the signal handlers share with run_here.
Interrupt interrupt_here;
WaitCount waits_here = 0;
std::atomic<int64_t> wait_at_signal = 0;
std::atomic<std::time_t> signal_time = 0;

void on_signal(int number) {
  interrupt_here.insist();
  if (const int64_t wait = waits_here; wait_at_signal.exchange(wait) != wait) {
    signal_time = std::time(nullptr);
  } else if (is_waiting(wait) && std::time(nullptr) - signal_time > 1) {
    os::end_by_signal(number);
  }
}

// Puts on_signal ahead of each handler that there is.
class SignalHooks {
 public:
  SignalHooks() {
    interrupt_here.withdraw();
    own_waits = &waits_here;
    os::hook_signals(on_signal);
  }
  SignalHooks(const SignalHooks&) = delete;
  ~SignalHooks() {
    own_waits = nullptr;
    os::unhook_signals();
  }

 private:
  InterruptScope scope_{&interrupt_here};
};

}  // namespace

void run_watched(const std::function<void()>& work, const std::function<void(Interrupt&)>& look) {
  const auto watched = std::make_shared<Watched>();
  const Interrupt* const heeded =
      Interrupt::current() != nullptr ? Interrupt::current() : &watched->interrupt;
  std::future<void> outcome = watched->outcome.get_future();
  // An abandoned thread keeps the outer watch alive too, since it heeds that Interrupt.
  Thread thread = Thread::start(1, [watched, outer = own_watch, heeded, &work] {
    own_watch = watched;
    const InterruptScope scope(heeded);
    own_waits = &watched->waits;
    try {
      work();
      watched->outcome.set_value();
    } catch (...) {
      watched->outcome.set_exception(std::current_exception());
    }
  });
  if (!thread) return run_here(work);
  int64_t wait = 0;
  for (int ticks = 0; outcome.wait_for(Interrupt::kTick) == std::future_status::timeout;) {
    if (look) look(watched->interrupt);
    watched->interrupt.tick();
    const int64_t earlier = std::exchange(wait, watched->waits);
    ticks = heeded->is_requested() && is_waiting(wait) && wait == earlier ? ticks + 1 : 0;
    if (ticks < kTicksForDevice || !watched->waits.compare_exchange_strong(wait, kAbandoned)) continue;
    any_abandoned = true;
    thread.abandon();
    throw Interrupted("The device was left running. Check that each loop in the program always ends.\n");
  }
  outcome.get();
}

void run_until_stop_signal(const std::function<void()>& work) {
  run_watched(work, [](Interrupt& interrupt) {
    if (stop_signal() != 0) interrupt.request();
  });
}

void run_here(const std::function<void()>& work) {
  std::optional<SignalHooks> hooks;
  if (Interrupt::current() == nullptr && is_main_thread()) hooks.emplace();
  work();
}

void interrupt_work_here() { interrupt_here.insist(); }

DeviceWait::DeviceWait() {
  if (own_waits != nullptr) ++*own_waits;
}

DeviceWait::~DeviceWait() {
  if (own_waits == nullptr || own_waits->fetch_add(1) != kAbandoned) return;
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

bool has_abandoned_work() { return any_abandoned; }

}  // namespace stanpede
