#include "inference/sampler.hpp"

#include <algorithm>
#include <cmath>

#include "support/stopwatch.hpp"
#include "support/threads.hpp"

namespace stanpede::inference {
namespace {

// Threads take turns at the chains, so that these advance together and no thread idles at the end.
constexpr double kTurnSeconds = 0.05;

void count_rejection(const Chain& chain, ChainReport& report) {
  if (!chain.in_warmup() && report.rejections++ == 0) report.first_rejected_point = chain.point();
}

}  // namespace

Sampler::Sampler(const Density& density, const ChainSettings& settings, std::vector<Position> starts)
    : density_(density), settings_(settings) {
  runs_.reserve(starts.size());
  for (int index = 0; index < std::ssize(starts); ++index) {
    runs_.push_back({.index = index, .chain = Chain(settings, index + 1, std::move(starts[index]))});
    if (!runs_.back().chain.finished()) waiting_.push_back(&runs_.back());
  }
  progress_.total_iterations = std::ssize(runs_) * (settings.warmup + settings.draws);
}

void Sampler::run(int threads, const SamplerCallbacks& callbacks) {
  const int chains = static_cast<int>(runs_.size());
  if (density_.prefers_one_batch()) return work(chains, callbacks);
  run_on_threads(std::min(threads, chains), [&](int) {
    try {
      work(1, callbacks);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
      throw;
    }
  });
}

// A turn is a count of ticks, scaled by the last turn's pace, because a clock would cost as much as a small
// gradient.
void Sampler::work(int slots, const SamplerCallbacks& callbacks) {
  const std::unique_ptr<DensityBatch> batch = density_.open(slots);
  std::vector<Run*> held;
  double allowed = 1;
  while (exchange(held, slots, callbacks)) {
    const Stopwatch turn;
    double ticks = 1;
    while (tick(*batch, held, callbacks) && ticks < allowed) ++ticks;
    const double seconds = turn.seconds();
    allowed = std::min(2 * allowed, std::max(1.0, ticks * kTurnSeconds / seconds));
    for (Run* run : held) {
      (run->counted_iterations < settings_.warmup ? run->report.warmup_seconds
                                                  : run->report.sampling_seconds) += seconds;
    }
  }
}

// Hands chains back and takes the ones that have waited longest. False if there are none.
bool Sampler::exchange(std::vector<Run*>& held, int slots, const SamplerCallbacks& callbacks) {
  const std::lock_guard lock(mutex_);
  for (Run* run : held) {
    warm_chains_ += run->counted_iterations < settings_.warmup && !run->chain.in_warmup();
    progress_.iterations += run->chain.iterations() - run->counted_iterations;
    run->counted_iterations = run->chain.iterations();
    if (!run->chain.finished()) waiting_.push_back(run);
  }
  held.clear();
  progress_.in_warmup = settings_.warmup > 0 && warm_chains_ < runs_.size();
  stopped_ = stopped_ || !callbacks.keep_going(progress_);
  for (; !stopped_ && !waiting_.empty() && std::ssize(held) < slots; waiting_.pop_front()) {
    held.push_back(waiting_.front());
  }
  return !held.empty();
}

// One gradient for each chain. False if that ends the turn, as when a chain leaves warm-up or finishes.
bool Sampler::tick(DensityBatch& batch, const std::vector<Run*>& held,
                   const SamplerCallbacks& callbacks) const {
  const int count = static_cast<int>(held.size());
  const bool moves = !held.front()->chain.draw().empty();
  if (moves) {
    for (int slot = 0; slot < count; ++slot) {
      const Vector& point = held[slot]->chain.point();
      std::copy(point.begin(), point.end(), batch.point(slot).begin());
    }
    batch.evaluate(count);
  }
  bool goes_on = true;
  for (int slot = 0; slot < count; ++slot) {
    Chain& chain = held[slot]->chain;
    const Evaluation evaluation =
        moves ? Evaluation{batch.log_density(slot), batch.gradient(slot)} : Evaluation{};
    if (evaluation.log_density == -HUGE_VAL && batch.rejected(slot))
      count_rejection(chain, held[slot]->report);
    if (!chain.advance(evaluation)) continue;
    const int draws = chain.iterations() - settings_.warmup;
    if (draws > 0) callbacks.take_draw(held[slot]->index, draws - 1, chain);
    goes_on = goes_on && draws != 0 && !chain.finished();
  }
  return goes_on;
}

}  // namespace stanpede::inference
