// Runs chains to their end: all in one batch where the density prefers that, else one at a time on each
// thread. A chain's draws depend on its seed, its id and its start, and never on how the work was shared
// out.
#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "density/density.hpp"
#include "inference/hmc/chain.hpp"
#include "inference/hmc/checkpoints.hpp"
#include "inference/hmc/draw_queue.hpp"
#include "inference/precision/corrector.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::inference {

// What a chain has cost and met so far. Its seconds are those in which it ran, without those in which it
// waited.
struct ChainReport {
  double warmup_seconds = 0;
  double sampling_seconds = 0;
  int64_t gradients = 0;   // with warm-up
  int64_t rejections = 0;  // after warm-up
  Vector first_rejected_point;
  Vector first_rejected_point_in_warmup;
};

// Far more than any run takes, and few enough to add up over all chains.
inline constexpr int64_t kMostGradients = int64_t{1} << 45;

struct Progress {
  int64_t iterations = 0;  // of all chains together, with warm-up
  int64_t total_iterations = 0;
  int64_t gradients = 0;  // of all chains together
  bool in_warmup = true;  // while any chain is
  std::vector<int> chain_iterations;
};

struct SamplerCallbacks {
  // A chain's draws come in order. Calls for different chains may overlap.
  DrawTaker take_draw;
  // About twenty times a second, one call at a time. False stops the run.
  std::function<bool(const Progress&)> keep_going = [](const Progress&) { return true; };
  Checkpoints checkpoints;
};

class Sampler {
 public:
  // A chain for each start. The first inverse metrics are laid out as Metric::inverse: none, one for all
  // chains, or one for each. Throws InputError if one is unsound.
  Sampler(const Density& density, const ChainSettings& settings, std::vector<Position> starts,
          const std::vector<Vector>& inverse_metrics = {}, MixedPrecision mixed = {});

  // If the density or a callback throws, all chains stop, and so does this.
  void run(int threads, const SamplerCallbacks& callbacks);

  // Restores only before the run. The starts then count for nothing.
  void archive(const Archive& archive);

  const Chain& chain(int chain) const { return runs_[chain].chain; }
  const ChainReport& report(int chain) const { return runs_[chain].report; }
  const Correction& correction(int chain) const { return runs_[chain].correction; }
  // Those whose draws have been handed on. A chain in mixed precision may be further.
  int iterations(int chain) const { return correction(chain).iterations(runs_[chain].chain); }

 private:
  class Ticker;
  using Tickers = std::array<std::unique_ptr<Ticker>, 2>;  // in float64 and in float32

  // Aligned so that two threads never write to one cache line.
  struct alignas(128) Run {
    int index;
    Chain chain;
    ChainReport report;
    int counted_iterations = 0;
    int64_t uncounted_gradients = 0;
    Correction correction;
    const Ticker* home = nullptr;  // in whose batch it has run last, if all chains share one
    int pause_at = INT_MAX;        // see Note [Going back together]
  };

  void work(int slots, int workers, DrawQueue& draws, const SamplerCallbacks& callbacks);
  Ticker* ticker_for(const std::vector<Run*>& held, Tickers& tickers, int slots, int workers,
                     DrawQueue& draws, Corrector& corrector);
  void take_waiting(std::vector<Run*>& held, int slots);
  void keep_together();
  void work_alone(DrawQueue& draws, const SamplerCallbacks& callbacks);
  bool exchange(std::vector<Run*>& held, int slots, DrawQueue& draws, const SamplerCallbacks& callbacks);
  void tick_until_exchange(Ticker& ticker, const std::vector<Run*>& held, Stopwatch& turn,
                           const SamplerCallbacks& callbacks);
  void count_seconds(const std::vector<Run*>& held, Stopwatch& turn) const;
  void count_progress(Run& run);
  void report_progress(const SamplerCallbacks& callbacks, bool has_work_left);
  void hand_back(Run& run);
  void save(DrawQueue& draws, const Checkpoints& checkpoints);

  const Density& density_;
  const ChainSettings settings_;
  const MixedPrecision mixed_;
  std::vector<Run> runs_;
  bool in_one_batch_ = false;
  int threads_ = 1;

  std::mutex mutex_;  // guards the rest
  std::deque<Run*> waiting_;
  Progress progress_;
  size_t warm_chains_ = 0;
  size_t held_chains_ = 0;
  bool stopped_ = false;
  std::atomic<bool> pausing_ = false;  // for a checkpoint; turns end early
  std::condition_variable pause_over_;
};

}  // namespace stanpede::inference
