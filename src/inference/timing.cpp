#include "inference/timing.hpp"

#include <algorithm>

#include "inference/hmc/device_trajectory.hpp"
#include "inference/initialization.hpp"
#include "platform/thread_pool.hpp"
#include "support/errors.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::inference {
namespace {

// Near the origin a solver's work is like that in the posterior. Far out it can be thousands of times more.
constexpr double kRadius = 0.3;
constexpr double kNudge = 1e-9;
constexpr double kShortestRoundSeconds = 1e-3;  // long beside a reading of the clock
constexpr double kTotalSeconds = 0.75;
constexpr size_t kLeastRounds = 3;
// A model that is large enough for its trajectories to be kept on the device seldom has shorter ones.
constexpr int kDepth = 5;
constexpr int kLeapfrogs = (1 << kDepth) - 1;
constexpr double kLongTickSeconds = 1e-2;  // beside which a trajectory's start and draw cost nothing

// One thread's chains.
class Share {
 public:
  Share(const Density& density, std::span<const Position> starts, int slots)
      : starts_(starts),
        slots_(slots),
        batch_(density.prefers_one_batch() && is_worth_keeping_on_device(slots, density.dimension())
                   ? density.open_for_trajectories(slots, kDepth)
                   : density.open(slots)),
        unit_(density.dimension()),
        taken_(density.dimension()) {
    for (int slot = 0; slot < slots && batch_->leapfrog(slot) != nullptr; ++slot) {
      begun_.emplace_back(density.dimension(), kDepth, slot).begin(starts[slot], unit_, kNudge, {});
    }
    trajectories_ = begun_;
  }

  bool keeps_trajectories() const { return !begun_.empty(); }

  // The mean time for one gradient of each chain, over `repeats` of them.
  double time(int repeats) {
    const Stopwatch stopwatch;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (size_t first = 0; first < starts_.size(); first += slots_)
        keeps_trajectories() ? leap() : tick(starts_.subspan(first, slots_));
    }
    return stopwatch.seconds() / repeats;
  }

 private:
  void tick(std::span<const Position> starts) {
    const double nudge = kNudge * static_cast<double>(++ticks_ % 1024);
    for (int slot = 0; slot < slots_; ++slot) {
      const Vector& start = starts[slot].point;
      std::transform(start.begin(), start.end(), batch_->point(slot).begin(),
                     [=](double x) { return x + nudge; });
    }
    batch_->evaluate(slots_);
    for (int slot = 0; slot < slots_; ++slot) {
      std::ranges::copy(batch_->gradient(slot), taken_.gradient.begin());
    }
  }

  // The steps are too short to turn, so each trajectory runs to its greatest depth and is then taken again.
  void leap() {
    for (int slot = 0; slot < slots_; ++slot)
      trajectories_[slot].post(*batch_->leapfrog(slot), starts_[slot], unit_);
    batch_->evaluate(slots_);
    for (int slot = 0; slot < slots_; ++slot) {
      if (trajectories_[slot].advance({}, unit_, taken_)) trajectories_[slot] = begun_[slot];
    }
  }

  std::span<const Position> starts_;
  int slots_;
  std::unique_ptr<DensityBatch> batch_;
  Metric unit_;
  Position taken_;
  std::vector<DeviceTrajectory> begun_;
  std::vector<DeviceTrajectory> trajectories_;
  uint64_t ticks_ = 0;
};

double median_time(Share& share) {
  int repeats = 1;
  share.time(repeats);  // touches the memory
  if (share.keeps_trajectories() && share.time(1) < kLongTickSeconds) repeats = kLeapfrogs;
  while (share.time(repeats) * repeats < kShortestRoundSeconds) repeats *= 2;
  std::vector<double> rounds;
  for (const Stopwatch all; rounds.size() < kLeastRounds || all.seconds() < kTotalSeconds;) {
    rounds.push_back(share.time(repeats));
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace

std::vector<Position> timing_starts(const Density& density, int chains) try {
  return find_initial_positions(density, {.radius = kRadius}, /*seed=*/0, chains);
} catch (const InputError&) {
  return find_initial_positions(density, {}, /*seed=*/0, chains);  // some models reject all near the origin
}

double time_gradient(const Density& density, int chains, int threads) {
  const std::vector<Position> starts = timing_starts(density, chains);
  const bool one_batch = density.prefers_one_batch();
  std::vector<double> seconds(one_batch ? 1 : std::min(threads, chains));
  const int workers = static_cast<int>(seconds.size());
  ThreadPool(workers).run(workers, [&](int thread) {
    const size_t first = starts.size() * thread / seconds.size();
    const size_t end = starts.size() * (thread + 1) / seconds.size();
    Share share(density, std::span(starts).subspan(first, end - first), one_batch ? chains : 1);
    seconds[thread] = median_time(share);
  });
  return *std::max_element(seconds.begin(), seconds.end());
}

}  // namespace stanpede::inference
