#include "platform/core_budget.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <vector>

#include "platform/peers.hpp"

namespace stanpede {
namespace {

// In seconds.
constexpr double kBetweenReviews = 5e-3;
constexpr double kIdleUser = 0.25;  // one that has not been seen for this long has no claim
constexpr double kRelapse = 40e-3;  // starving again so soon after a pause doubles it
constexpr double kShortestPause = 20e-3;
constexpr double kLongestPause = 2;

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Registry {
  std::mutex mutex;
  std::vector<const CoreBudget*> budgets;
};

// Never destroyed, since a budget may outlive the static objects.
Registry& registry() {
  static Registry& all = *new Registry;
  return all;
}

}  // namespace

CoreBudget::CoreBudget(int cores) : cores_(cores) {
  const std::scoped_lock lock(registry().mutex);
  registry().budgets.push_back(this);
}

CoreBudget::~CoreBudget() {
  const std::scoped_lock lock(registry().mutex);
  std::erase(registry().budgets, this);
}

int CoreBudget::allot_workers(ThreadPool& pool, int chunks) {
  if (cores_ == 1) return 1;
  const double now = wall_seconds();
  last_seen_.store(now, std::memory_order_relaxed);
  if (now >= next_review_) review(now, pool.take_starved_count());
  workers_ = std::min(allowed_, chunks);
  pool.grow_to(workers_);
  if (pool.size() < workers_) cores_ = allowed_ = workers_ = pool.size();
  return workers_;
}

void CoreBudget::review(double now, int starved) {
  next_review_ = now + kBetweenReviews;
  user_ = std::this_thread::get_id();
  if (starved > 0) {
    pause_ = now < limit_ends_ + kRelapse ? std::min(2 * pause_, kLongestPause) : kShortestPause;
    limit_ = std::max(workers_ - starved, 1);
    limit_ends_ = now + pause_;
  }
  allowed_ = std::min(fair_share(now), now < limit_ends_ ? limit_ : ThreadPool::kMostChunks);
}

int CoreBudget::fair_share(double now) const {
  std::vector<std::thread::id> users{std::this_thread::get_id()};
  {
    const std::scoped_lock lock(registry().mutex);
    for (const CoreBudget* budget : registry().budgets) {
      if (now - budget->last_seen_ < kIdleUser) users.push_back(budget->user_);
    }
  }
  std::ranges::sort(users);
  users.erase(std::unique(users.begin(), users.end()), users.end());
  const int count = static_cast<int>(users.size());
  const int place = static_cast<int>(std::ranges::find(users, std::this_thread::get_id()) - users.begin());
  return std::max((std::min(cores_, fair_share_of_cores()) + count - 1 - place) / count, 1);
}

}  // namespace stanpede
