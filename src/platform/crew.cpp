#include "platform/crew.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <ctime>
#include <mutex>
#include <vector>

#include "platform/peers.hpp"

namespace stanpede {
namespace {

// In seconds.
constexpr double kBetweenReviews = 5e-3;
constexpr double kIdleLeader = 0.25;  // one that has not been seen for this long has no claim
constexpr double kLongestSpin = 1e-3;
constexpr double kWindow = 10e-3;
constexpr double kShortestPause = 20e-3;
constexpr double kLongestPause = 2;

constexpr double kLeastShareOfCore = 0.7;
constexpr int kLooksBetweenYields = 256;

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

// Gives whether it came true in time.
template <typename Condition>
bool spin_until(const Condition& holds, double seconds) {
  for (double deadline = 0;; std::this_thread::yield()) {
    for (int look = 0; look < kLooksBetweenYields; ++look) {
      if (holds()) return true;
    }
    const double now = wall_seconds();
    if (deadline == 0) deadline = now + seconds;
    if (now > deadline) return false;
  }
}

// Tells whether the calling thread gets a core to itself while it is awake.
class Meter {
 public:
  void discount(double asleep) { start_ += asleep; }

  bool finds_starvation() {
    const double awake = wall_seconds() - start_;
    if (awake < kWindow) return false;
    const bool starved = thread_seconds() - used_ < kLeastShareOfCore * awake;
    *this = {};
    return starved;
  }

 private:
  double start_ = wall_seconds();
  double used_ = thread_seconds();
};

struct Roll {
  std::mutex mutex;
  std::vector<const Crew*> crews;
};

// Never destroyed, since a crew may outlive the static objects.
Roll& roll() {
  static Roll& all = *new Roll;
  return all;
}

}  // namespace

Crew::Crew(int cores) : cores_(cores) {
  const std::scoped_lock lock(roll().mutex);
  roll().crews.push_back(this);
}

Crew::~Crew() {
  dismissed_ = true;
  for (Helper& helper : helpers_) {
    ++helper.calls;
    helper.calls.notify_one();
    helper.thread = {};
  }
  const std::scoped_lock lock(roll().mutex);
  std::erase(roll().crews, this);
}

int Crew::muster(int pieces) {
  if (cores_ == 1) return 1;
  const double now = wall_seconds();
  last_seen_.store(now, std::memory_order_relaxed);
  if (now >= next_review_) review(now);
  while (most_members() < std::min(allowed_, pieces)) {
    Helper& helper = helpers_.emplace_back();
    helper.thread = Thread::start(Thread::kShallow,
                                  [this, &helper, member = most_members() - 1] { serve(helper, member); });
    if (!helper.thread) {
      helpers_.pop_back();
      cores_ = allowed_ = most_members();
    }
  }
  return members_ = std::min(allowed_, pieces);
}

void Crew::review(double now) {
  next_review_ = now + kBetweenReviews;
  leader_ = std::this_thread::get_id();
  int starved = 0;
  for (Helper& helper : helpers_) starved += helper.starved.exchange(false) ? 1 : 0;
  if (starved > 0) {
    const bool again = now < limit_ends_ + (4 * kWindow);
    pause_ = again ? std::min(2 * pause_, kLongestPause) : kShortestPause;
    limit_ = std::max(members_ - starved, 1);
    limit_ends_ = now + pause_;
  }
  allowed_ = std::min(fair_share(now), now < limit_ends_ ? limit_ : kMostPieces);
}

int Crew::fair_share(double now) const {
  std::vector<std::thread::id> leaders{std::this_thread::get_id()};
  {
    const std::scoped_lock lock(roll().mutex);
    for (const Crew* crew : roll().crews) {
      if (now - crew->last_seen_ < kIdleLeader) leaders.push_back(crew->leader_);
    }
  }
  std::ranges::sort(leaders);
  leaders.erase(std::unique(leaders.begin(), leaders.end()), leaders.end());
  const int count = static_cast<int>(leaders.size());
  const int place =
      static_cast<int>(std::ranges::find(leaders, std::this_thread::get_id()) - leaders.begin());
  return std::max((std::min(cores_, fair_share_of_cores()) + count - 1 - place) / count, 1);
}

void Crew::run(int pieces, const Work& work) {
  work_ = &work;
  unfinished_.store(pieces, std::memory_order_relaxed);
  untaken_.store(~uint64_t{0} >> (kMostPieces - pieces), std::memory_order_release);
  for (int member = 1; member < members_; ++member) {
    Helper& helper = helpers_[member - 1];
    helper.first_piece.store(pieces * member / members_, std::memory_order_relaxed);
    ++helper.calls;
    helper.calls.notify_one();
  }
  take_pieces(0, 0);
  spin_until([this] { return unfinished_ == 0; }, HUGE_VAL);
}

// Its own pieces in order, and then the others' from the end.
void Crew::take_pieces(int first, int member) {
  for (uint64_t untaken = untaken_; untaken != 0; untaken = untaken_) {
    const uint64_t own = untaken >> first;
    const int piece = own != 0 ? first + std::countr_zero(own) : kMostPieces - 1 - std::countl_zero(untaken);
    const uint64_t bit = uint64_t{1} << piece;
    if ((untaken_.fetch_and(~bit) & bit) == 0) continue;
    (*work_)(piece, member);
    --unfinished_;
  }
}

void Crew::serve(Helper& helper, int member) {
  Meter meter;
  for (uint32_t seen = 0;;) {
    const bool starved = meter.finds_starvation();
    if (starved) helper.starved = true;
    if (starved || !spin_until([&] { return helper.calls != seen; }, kLongestSpin)) {
      const double fell_asleep = wall_seconds();
      helper.calls.wait(seen);
      meter.discount(wall_seconds() - fell_asleep);
    }
    seen = helper.calls;
    if (dismissed_) return;
    take_pieces(helper.first_piece, member);
  }
}

}  // namespace stanpede
