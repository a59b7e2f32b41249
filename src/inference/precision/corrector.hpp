// Evaluates the checks of one thread's chains, and acts on them. See Note [Exact draws from float32].
//
// Note [Going on ahead]. Chains that share a batch end their transitions in different ticks, and on a GPU one
// point costs nearly as much as a batch. So a chain goes on as if its proposal were accepted, and the checks
// wait until they fill a batch. A draw is handed on only once it is judged. After a refusal the chain is
// taken back, and so its draws do not depend on how long a check has waited.
#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

#include "density/density.hpp"
#include "inference/precision/correction.hpp"

namespace stanpede::inference {

// What a sampler needs for mixed precision, beside the density in float64.
struct MixedPrecision {
  // These two compile on first use, on any thread, and give null if they cannot. Without the first, all is in
  // float64. Without the second, the float64 gradient gives the values.
  std::function<const Density*()> float32;
  std::function<const Density*()> value;
  bool prefers_one_batch = false;  // as the first will
  int64_t gradients_before_trial = 0;
  bool is_strict = true;  // see PrecisionWatch
};

class Corrector {
 public:
  // `threads` share a batch of a density that runs on the host.
  Corrector(const Density& exact, const MixedPrecision& mixed, const ChainSettings& settings, int slots,
            int threads, DrawQueue& draws);

  // Fills in the float64 log density and gradient at each point.
  void evaluate_exactly(std::span<Position* const> positions);

  // Takes an active chain's draw, and hands it on in due course. Several threads may call it, and at any
  // time.
  void take(Chain& chain, Correction& correction, const Draw& draw);

  // Whether `check` must come before the next tick of so many chains.
  bool is_due(size_t chains) const { return is_urgent_ || waiting_ >= std::min<size_t>(chains, slots_); }
  // Judges a batch of the checks, or all if one is urgent, and gives true if any chain was restarted. Before
  // that it calls `pause`, after which the chains must be this thread's alone.
  bool check(const std::function<void()>& pause);
  void check_all();

  // For a chain without a check that waits. It goes on in float64.
  void give_up(Chain& chain, Correction& correction);

 private:
  struct Entry {
    Chain* chain;
    Correction* correction;
    Check check;
  };

  DensityBatch& exact_batch();
  std::unique_ptr<DensityBatch> try_open(const std::function<const Density*()>& density);
  void evaluate(DensityBatch& batch, std::span<Position* const> positions, bool wants_gradients) const;
  void answer(std::deque<Entry>& entries);
  Correction::Verdict judge(Entry& entry);
  void restart(Entry& entry, Correction::Verdict verdict);
  void go_back(Chain& chain, const Correction& correction, int iteration);
  void hand_on(const Check& check, const Position& exact, double offset);

  const Density& exact_;
  const MixedPrecision& mixed_;
  const ChainSettings& settings_;
  int slots_;
  int threads_;
  DrawQueue& draws_;

  // Each is opened on first use. The last two hold null if that failed.
  std::unique_ptr<DensityBatch> exact_batch_;
  std::optional<std::unique_ptr<DensityBatch>> float32_batch_;
  std::optional<std::unique_ptr<DensityBatch>> value_batch_;

  std::mutex mutex_;  // guards the entries
  std::deque<Entry> entries_;
  std::atomic<size_t> waiting_ = 0;  // their number
  std::atomic<bool> is_urgent_ = false;
};

}  // namespace stanpede::inference
