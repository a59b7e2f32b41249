#include "platform/peers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <thread>

#include "platform/interrupt.hpp"
#include "platform/private_folder.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace stanpede {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The number is the version of the files' layout.
Descriptor open_board(std::string_view kind, std::string_view key = {}) {
  return open_temporary_file(fmt::format("{}-1-{:x}", kind, std::hash<std::string_view>()(key)));
}

// Memory that all who ask with one kind and key share. It starts as zeros, and any contents are harmless.
template <typename Board>
Board& map_board(std::string_view kind, std::string_view key) {
  static Board alone;
  void* memory = os::map_shared(open_board(kind, key), sizeof(Board));
  return memory == nullptr ? alone : *static_cast<Board*>(memory);
}

// The processes that are at work on one set of cores. Each keeps its seat by renewing the time in it.
class Census {
 public:
  int share() {
    const uint32_t now = os::coarse_milliseconds();
    if (now - counted_.load(std::memory_order_relaxed) >= kRecount) {
      if (const std::unique_lock lock(counting_, std::try_to_lock); lock) recount(now);
    }
    return share_.load(std::memory_order_relaxed);
  }

 private:
  static constexpr uint32_t kRecount = 20;
  static constexpr int32_t kAbsence = 500;

  struct alignas(8) Seat {
    int process;
    uint32_t renewed;
  };
  using Seats = std::array<std::atomic<Seat>, 512>;

  static bool is_taken(Seat seat, uint32_t now) {
    const int64_t age = static_cast<int32_t>(now - seat.renewed);
    return seat.process > 0 && std::abs(age) < kAbsence && os::is_running(seat.process);
  }

  void recount(uint32_t now) {
    const Seat own{os::process_id(), now};
    bool seated = false;
    int others = 0;
    int ahead = 0;
    for (std::atomic<Seat>& place : seats_) {
      Seat seat = place;
      if (seat.process != own.process && is_taken(seat, now)) {
        ++others;
        ahead += seat.process < own.process;
      } else if (!seated) {
        seated = place.compare_exchange_strong(seat, own);
      } else if (seat.process == own.process) {
        place.compare_exchange_strong(seat, {});
      }
    }
    share_ = std::max((cores_ + others - ahead) / (others + 1), 1);  // the first get the cores left over
    counted_ = now;
  }

  const int cores_ = available_cores();
  Seats& seats_ = map_board<Seats>("cores", os::allowed_cores());
  std::mutex counting_;
  std::atomic<uint32_t> counted_ = os::coarse_milliseconds() - kRecount;
  std::atomic<int> share_ = cores_;
};

std::atomic<int> claims_held = 0;

}  // namespace

int fair_share_of_cores() {
  static Census census;
  return census.share();
}

// A turn is a lease, so a holder that dies or is suspended keeps nobody waiting for long.
struct CardTurn::Queue {
  static constexpr auto kTurn = 40ms;
  static constexpr auto kLongestLaunch = 20ms;  // beside a longer one, a switch costs little
  static constexpr auto kIdle = 300us;
  static constexpr auto kPoll = 200us;

  struct Board {
    std::atomic<Clock::time_point> taken_until;
    std::atomic<bool> is_wanted;
  };

  explicit Queue(const std::string& card) : board(map_board<Board>("turns", card)) {}

  bool extend_lease(Clock::time_point from, Clock::time_point to) {
    if (!board.taken_until.compare_exchange_strong(from, to)) return false;
    lease = to;
    return true;
  }

  void wait_for_turn() {
    Clock::time_point now = Clock::now();
    if (now > turn_end && board.is_wanted.exchange(false)) {
      os::sleep_briefly(kIdle + 2 * kPoll);  // the lease runs out, and another takes it
    } else if (extend_lease(lease, now + kLongestLaunch)) {
      return;
    }
    for (;; os::sleep_briefly(kPoll)) {
      const Clock::time_point until = board.taken_until;
      now = Clock::now();
      const bool is_free = until < now || until > now + kLongestLaunch;  // or from before a reboot
      if (is_free && extend_lease(until, now + kLongestLaunch)) break;
      board.is_wanted = true;
    }
    turn_end = now + kTurn;
  }

  Board& board;
  std::mutex mutex;
  int holders = 0;
  Clock::time_point lease;
  Clock::time_point turn_end;
};

CardTurn::Queue* CardTurn::queue_for(const std::string& card) {
  static std::mutex mutex;
  static std::map<std::string, Queue> queues;
  const std::scoped_lock lock(mutex);
  return card.empty() ? nullptr : &queues.try_emplace(card, card).first->second;
}

CardTurn::CardTurn(Queue* queue) : queue_(queue) {
  if (queue_ == nullptr) return;
  const std::scoped_lock lock(queue_->mutex);
  if (queue_->holders++ == 0) queue_->wait_for_turn();
}

CardTurn::~CardTurn() {
  if (queue_ == nullptr) return;
  const std::scoped_lock lock(queue_->mutex);
  if (--queue_->holders == 0) queue_->extend_lease(queue_->lease, Clock::now() + Queue::kIdle);
}

// Each byte of the file stands for an equal part of the card, and is claimed by locking it.
MemoryClaim::MemoryClaim(const std::string& card, double share, const std::function<void()>& on_wait)
    : file_(open_board("memory", card)) {
  constexpr int kParts = 256;
  const int wanted = static_cast<int>(std::ceil(std::clamp(share, 0.0, 1.0) * kParts));
  const bool may_wait = claims_held == 0;  // or two processes could wait for each other
  const auto try_claim = [&] {
    const JobLock alone("claim " + card, 1s);
    int held = 0;
    for (int part = 0; part < kParts && held < wanted; ++part) held += os::try_lock_byte(file_, part);
    if (held == wanted || !may_wait) return true;
    for (int part = 0; part < kParts; ++part) os::unlock_byte(file_, part);
    return false;
  };
  if (!try_claim()) {
    on_wait();
    for (; !try_claim(); std::this_thread::sleep_for(50ms)) {
      if (is_stop_requested()) throw Interrupted();
    }
  }
  ++claims_held;
}

MemoryClaim::~MemoryClaim() { --claims_held; }

JobLock::JobLock(const std::string& job, std::chrono::milliseconds patience) : file_(open_board("jobs")) {
  const auto byte = static_cast<int64_t>(std::hash<std::string>()(job) >> 2U);
  for (const auto end = Clock::now() + patience; !os::try_lock_byte(file_, byte) && Clock::now() < end;) {
    std::this_thread::sleep_for(2ms);
  }
}

}  // namespace stanpede
