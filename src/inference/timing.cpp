#include "inference/timing.hpp"

#include <algorithm>

#include "inference/initialization.hpp"
#include "support/errors.hpp"
#include "support/stopwatch.hpp"
#include "support/threads.hpp"

namespace stanpede::inference {
namespace {

// Near the origin a solver's work is like that in the posterior. Far out it can be thousands of times more.
constexpr double kRadius = 0.3;
constexpr double kNudge = 1e-9;
constexpr double kShortestRoundSeconds = 1e-3;  // long beside a reading of the clock
constexpr double kTotalSeconds = 0.75;
constexpr size_t kLeastRounds = 3;

// One thread's chains.
class Share {
 public:
  Share(const Density& density, std::span<const Position> starts, int slots)
      : starts_(starts), slots_(slots), batch_(density.open(slots)), gradient_(density.dimension()) {}

  // The mean time for one gradient of each chain, over `repeats` of them.
  double time(int repeats) {
    const Stopwatch stopwatch;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (size_t first = 0; first < starts_.size(); first += slots_) tick(starts_.subspan(first, slots_));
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
      std::copy_n(batch_->gradient(slot).begin(), gradient_.size(), gradient_.begin());
    }
  }

  std::span<const Position> starts_;
  int slots_;
  std::unique_ptr<DensityBatch> batch_;
  Vector gradient_;
  uint64_t ticks_ = 0;
};

std::vector<Position> find_starts(const Density& density, int chains) try {
  return find_initial_positions(density, {.radius = kRadius}, /*seed=*/0, chains);
} catch (const InputError&) {
  return find_initial_positions(density, {}, /*seed=*/0, chains);  // some models reject all near the origin
}

double median_time(Share& share) {
  int repeats = 1;
  share.time(repeats);  // touches the memory
  while (share.time(repeats) * repeats < kShortestRoundSeconds) repeats *= 2;
  std::vector<double> rounds;
  for (const Stopwatch all; rounds.size() < kLeastRounds || all.seconds() < kTotalSeconds;) {
    rounds.push_back(share.time(repeats));
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace

double time_gradient(const Density& density, int chains, int threads) {
  const std::vector<Position> starts = find_starts(density, chains);
  const bool one_batch = density.prefers_one_batch();
  std::vector<double> seconds(one_batch ? 1 : std::min(threads, chains));
  run_on_threads(static_cast<int>(seconds.size()), [&](int thread) {
    const size_t first = starts.size() * thread / seconds.size();
    const size_t end = starts.size() * (thread + 1) / seconds.size();
    Share share(density, std::span(starts).subspan(first, end - first), one_batch ? chains : 1);
    seconds[thread] = median_time(share);
  });
  return *std::max_element(seconds.begin(), seconds.end());
}

}  // namespace stanpede::inference
