#include "inference/hmc/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "inference/hmc/interlude.hpp"
#include "inference/precision/stand_in.hpp"
#include "inference/precision/threaded_batch.hpp"
#include "platform/memory.hpp"
#include "platform/thread_pool.hpp"
#include "platform/watch.hpp"
#include "support/archive.hpp"
#include "support/errors.hpp"
#include "support/stopwatch.hpp"
#include "support/wording.hpp"

namespace stanpede::inference {
namespace {

// Threads take turns at the chains, so that these advance together and no thread idles at the end.
constexpr double kTurnSeconds = 0.05;

// A further thread pays for itself once it has this many coordinates to move in a tick.
constexpr int64_t kLeastShare = 2000;

// With so many coordinates, a chain's work between two trajectories takes longer than a tick.
constexpr int kLeastDimensionAside = 2000;
// Between two looks for an order, while all chains are at that work.
constexpr std::chrono::microseconds kNap(20);

// Note [Going back together]. Chains in two precisions cannot share a tick, and would take longer than all in
// float64. So where chains share a batch, they follow one that goes back to float64: after so many
// iterations, or at the end of warm-up. A chain that gets so far ahead waits, and the draws do not depend on
// the pace.
constexpr int kFollowingLag = 200;

}  // namespace

// Takes some chains through one gradient each at a time.
class Sampler::Ticker {
 public:
  Ticker(const Sampler& sampler, const Density& density, int slots, int workers, DrawQueue& draws,
         Corrector& corrector)
      : settings_(sampler.settings_),
        moves_(sampler.runs_.front().chain.moves()),
        is_mixed_(&density != &sampler.density_),
        batch_(open_batch(sampler, density, slots)),
        dimension_(sampler.density_.dimension()),
        pool_(workers),
        draws_(draws),
        corrector_(corrector) {
    const bool has_threads = pool_.size() > 1 && 2 * pool_.size() >= slots;
    if (keeps_trajectories() && dimension_ >= kLeastDimensionAside && has_threads)
      interludes_ = std::vector<Interlude>(slots);
  }

  bool keeps_trajectories() const { return batch_->leapfrog(0) != nullptr; }

  bool has_interludes() const { return !interludes_.empty(); }

  // Those whose counts no other thread is changing.
  std::vector<Run*> runs_under_way() const {
    std::vector<Run*> runs;
    for (const Slot& slot : slots_) {
      if (!waits(slot)) runs.push_back(slot.run);
    }
    return runs;
  }

  void hold(const std::vector<Run*>& runs) {
    slots_.clear();
    for (Run* run : runs) {
      const int slot = static_cast<int>(slots_.size());
      slots_.push_back({.run = run, .point = batch_->point(slot), .leapfrog = batch_->leapfrog(slot)});
      post(slots_.back());
    }
    goes_on_ = true;
  }

  // False if the turn must end, because a chain has left warm-up, finished, or been restarted.
  bool tick() {
    if (has_interludes()) return tick_with_interludes();
    if (moves_) evaluate();
    if (pool_.size() > 1 && is_worth_sharing()) {
      pool_.run(static_cast<int>(slots_.size()), [this](int slot) { advance(slots_[slot]); });
    } else {
      for (const Slot& slot : slots_) advance(slot);
    }
    correct();
    return goes_on_;
  }

  // The chains are then this thread's alone.
  void end_turn() {
    finish_interludes();
    correct();
    const auto is_paused = [](const Slot& slot) {
      return slot.run->chain.iterations() >= slot.run->pause_at;
    };
    if (std::ranges::any_of(slots_, is_paused)) corrector_.check_all();
  }

 private:
  struct Slot {
    Run* run;
    std::span<double> point;
    const LeapfrogSlot* leapfrog;
    Evaluation evaluation = {};
  };

  static std::unique_ptr<DensityBatch> open_batch(const Sampler& sampler, const Density& density, int slots) {
    const bool on_device = density.prefers_one_batch() &&
                           is_worth_keeping_on_device(slots, density.dimension()) &&
                           std::ranges::all_of(sampler.runs_, &Chain::suits_device, &Run::chain);
    return on_device ? density.open_for_trajectories(slots, sampler.settings_.max_depth)
                     : open_threaded(density, slots, sampler.threads_);
  }

  void finish_interludes() {
    for (Interlude& interlude : interludes_) interlude.finish();
  }

  void correct() {
    if (corrector_.is_due(slots_.size()) && corrector_.check([this] { finish_interludes(); }))
      goes_on_ = false;
  }

  static bool waits(const Slot& slot) {
    return slot.leapfrog != nullptr && slot.leapfrog->order->task == LeapfrogOrder::Task::Wait;
  }

  // Where the device keeps a trajectory, the host has vectors to work on only when that ends.
  static bool has_vector_work(const Slot& slot) {
    if (slot.leapfrog == nullptr) return true;
    const LeapfrogOrder& order = *slot.leapfrog->order;
    return order.task == LeapfrogOrder::Task::Evaluate || order.ends(*slot.leapfrog->outcome);
  }

  // The other chains go on while one works on its vectors.
  bool tick_with_interludes() {
    for (Interlude& interlude : interludes_) interlude.resume_if_posted();
    correct();
    if (!goes_on_) return false;
    if (std::ranges::all_of(slots_, waits)) {
      std::this_thread::sleep_for(kNap);
      return true;
    }
    evaluate();
    for (size_t k = 0; k < slots_.size(); ++k) {
      const Slot& slot = slots_[k];
      if (waits(slot)) continue;
      if (!has_vector_work(slot)) {
        advance(slot);
        continue;
      }
      interludes_[k].finish();
      if (slot.leapfrog->order->task == LeapfrogOrder::Task::Evaluate) {
        on_host_.push_back(&slot);
        continue;
      }
      const auto advance_aside = [this, slot](const LeapfrogSlot& stand_in) {
        advance({slot.run, slot.point, &stand_in, slot.evaluation});
      };
      interludes_[k].start(*slot.leapfrog, advance_aside, [&chain = slot.run->chain] { chain.draw_ahead(); });
    }
    if (on_host_.size() == 1) advance(*on_host_.front());
    if (on_host_.size() > 1)
      pool_.run(static_cast<int>(on_host_.size()), [this](int k) { advance(*on_host_[k]); });
    on_host_.clear();
    return goes_on_;
  }

  bool is_worth_sharing() const {
    const int64_t busy = std::ranges::count_if(slots_, has_vector_work);
    return busy > 1 && busy * dimension_ >= kLeastShare;
  }

  void post(const Slot& slot) const {
    if (slot.leapfrog != nullptr) {
      slot.run->chain.post(*slot.leapfrog);
      if (is_mixed_) ask_for_stray(slot.run->correction, *slot.leapfrog->order);
      return;
    }
    const Vector& point = slot.run->chain.point();
    std::copy(point.begin(), point.end(), slot.point.begin());
  }

  static void note_rejection(Run& run, std::span<const double> point) {
    const bool in_warmup = run.chain.in_warmup();
    Vector& first = in_warmup ? run.report.first_rejected_point_in_warmup : run.report.first_rejected_point;
    if (first.empty()) first.assign(point.begin(), point.end());
    run.report.rejections += !in_warmup;
  }

  void evaluate() {
    const int count = static_cast<int>(slots_.size());
    batch_->evaluate(count);
    for (int slot = 0; slot < count; ++slot) {
      if (waits(slots_[slot])) continue;
      auto& [run, point, leapfrog, evaluation] = slots_[slot];
      ++run->uncounted_gradients;
      point = batch_->point(slot);
      evaluation = {batch_->log_density(slot), batch_->gradient(slot)};
      const bool is_rejected = evaluation.log_density == -HUGE_VAL && batch_->rejected(slot);
      if (is_mixed_) {
        answers_.push_back({&run->chain, &run->correction, point, leapfrog, &evaluation, is_rejected});
      } else if (is_rejected) {
        note_rejection(*run, point);
      }
    }
    if (is_mixed_) mend_answers();
  }

  // Only what float64 rejects too counts as a rejection.
  void mend_answers() {
    stand_in_for_failures(answers_, corrector_);
    answers_.clear();
    for (int slot = 0; slot < std::ssize(slots_); ++slot) {
      const Slot& own = slots_[slot];
      if (!waits(own) && own.evaluation.log_density == -HUGE_VAL && batch_->rejected(slot))
        note_rejection(*own.run, own.point);
    }
  }

  Draw last_draw(const Run& run) const {
    const Chain& chain = run.chain;
    const bool in_warmup = chain.iterations() <= settings_.warmup;
    return {.chain = run.index,
            .index = chain.iterations() - 1 - (in_warmup ? 0 : settings_.warmup),
            .in_warmup = in_warmup,
            .point = chain.draw(),
            .momentum = chain.momentum(),
            .gradient = std::span(chain.gradient()).first(chain.momentum().size()),
            .transition = chain.transition(),
            .metric = in_warmup ? nullptr : &chain.metric(),
            .step_size = chain.step_size()};
  }

  void advance(const Slot& slot) {
    Chain& chain = slot.run->chain;
    Correction& correction = slot.run->correction;
    if (is_mixed_ ? correction.advance(chain, slot.evaluation, slot.point) : chain.advance(slot.evaluation)) {
      const int draws = chain.iterations() - settings_.warmup;
      if (is_mixed_ || correction.is_active()) {
        corrector_.take(chain, correction, last_draw(*slot.run));
      } else if (draws > 0 || settings_.saves_warmup) {
        draws_.push(last_draw(*slot.run));
      }
      if (draws == 0 || chain.finished() || chain.iterations() >= slot.run->pause_at) goes_on_ = false;
    }
    post(slot);
  }

  const ChainSettings& settings_;
  bool moves_;
  bool is_mixed_;
  std::unique_ptr<DensityBatch> batch_;
  int dimension_;
  ThreadPool pool_;
  DrawQueue& draws_;
  Corrector& corrector_;
  std::vector<Slot> slots_;
  std::vector<const Slot*> on_host_;  // those that took only a gradient from the device in this tick
  std::vector<Answer> answers_;       // of this tick, in mixed precision
  std::atomic<bool> goes_on_ = true;
  std::vector<Interlude> interludes_;  // of each slot, or none; last, so that their threads end first
};

Sampler::Sampler(const Density& density, const ChainSettings& settings, std::vector<Position> starts,
                 const std::vector<Vector>& inverse_metrics, MixedPrecision mixed) try
    : density_(density), settings_(settings), mixed_(std::move(mixed)) {
  runs_.reserve(starts.size());
  for (int index = 0; index < std::ssize(starts); ++index) {
    const Vector inverse =
        inverse_metrics.empty() ? Vector() : inverse_metrics[index % inverse_metrics.size()];
    runs_.push_back({.index = index,
                     .chain = Chain(settings, settings.first_id + index, std::move(starts[index]), inverse)});
    if (!mixed_.float32 || !runs_.back().chain.moves()) continue;
    runs_.back().correction =
        Correction(settings, density.dimension(),
                   PrecisionWatch(settings.warmup, mixed_.gradients_before_trial, mixed_.is_strict));
  }
  progress_.chain_iterations.resize(runs_.size());
  progress_.total_iterations = std::ssize(runs_) * (settings.warmup + settings.draws);
} catch (const std::bad_alloc& failure) {
  throw OutOfMemory(failure,
                    fmt::format("the state of {} of {}", count_of(std::ssize(starts), "chain"),
                                count_of(density.dimension(), "parameter")),
                    settings.metric == MetricKind::Dense
                        ? "Use a diagonal metric, or fewer chains."
                        : "Use fewer chains, or a lower limit on the trees' depth.");
}

void Sampler::run(int threads, const SamplerCallbacks& callbacks) {
  const int chains = static_cast<int>(runs_.size());
  for (Run& run : runs_) {
    progress_.gradients += run.report.gradients;
    hand_back(run);
  }
  // While the device waits, some workers move the chains. While it works, the other threads take the draws.
  const bool may_mix = std::ranges::any_of(runs_, &Correction::is_active, &Run::correction);
  in_one_batch_ = density_.prefers_one_batch() || (may_mix && mixed_.prefers_one_batch);
  threads_ = threads;
  const int64_t worthwhile = int64_t{chains} * density_.dimension() / kLeastShare;
  const int workers =
      static_cast<int>(std::clamp<int64_t>(worthwhile, 1, std::min((threads + 1) / 2, chains)));
  std::atomic<bool> has_lost_draw = false;
  const DrawTaker take_draw = [&](const Draw& draw) {
    try {
      callbacks.take_draw(draw);
    } catch (...) {
      has_lost_draw = true;
      throw;
    }
  };
  DrawQueue draws(in_one_batch_ ? std::min(threads - workers, chains) : 0, take_draw);
  try {
    if (in_one_batch_) {
      // This thread is then free to save the chains, should the other be stuck in a kernel.
      run_watched([&] { work(chains, workers, draws, callbacks); });
    } else {
      ThreadPool pool(std::min(threads, chains));
      pool.run(pool.size(), [&](int) { work_alone(draws, callbacks); });
    }
  } catch (const Interrupted&) {
    // A chain that is past a draw which was never taken cannot go on. The last checkpoint stands then.
    const bool is_midway = std::ranges::any_of(runs_, &Correction::is_midway, &Run::correction);
    if (!has_lost_draw && !is_midway) save(draws, callbacks.checkpoints);
    throw;
  }
  stopped_ ? save(draws, callbacks.checkpoints) : draws.drain();
}

void Sampler::work_alone(DrawQueue& draws, const SamplerCallbacks& callbacks) try {
  work(1, 1, draws, callbacks);
} catch (...) {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  pause_over_.notify_all();
  throw;
}

void Sampler::archive(const Archive& archive) {
  const size_t dimension = density_.dimension();
  for (Run& run : runs_) {
    const Archive own = archive.group("chain", run.index);
    run.chain.archive(own);
    run.correction.archive(own.group("precision"), run.chain);
    ChainReport& report = run.report;
    own.number("warmup_seconds", report.warmup_seconds);
    own.number("sampling_seconds", report.sampling_seconds);
    own.count("gradients", report.gradients, kMostGradients);
    own.count("rejections", report.rejections, kMostGradients);
    own.rows("first_rejected_point", report.first_rejected_point, dimension, 1);
  }
}

void Sampler::save(DrawQueue& draws, const Checkpoints& checkpoints) {
  draws.drain();
  checkpoints.save(std::bind_front(&Sampler::archive, this));
}

// A turn is a count of ticks, scaled by the last turn's pace, because a clock would cost as much as a small
// gradient.
void Sampler::work(int slots, int workers, DrawQueue& draws, const SamplerCallbacks& callbacks) {
  Corrector corrector(density_, mixed_, settings_, slots, threads_, draws);
  Tickers tickers;
  std::vector<Run*> held;
  double allowed = 1;
  while (exchange(held, slots, draws, callbacks)) {
    Ticker* const found = ticker_for(held, tickers, slots, workers, draws, corrector);
    if (found == nullptr) continue;
    Ticker& ticker = *found;
    Stopwatch turn;
    ticker.hold(held);
    double ticks = 1;
    if (ticker.has_interludes()) {
      tick_until_exchange(ticker, held, turn, callbacks);
    } else {
      while (ticker.tick() && ticks < allowed && !pausing_.load(std::memory_order_relaxed)) ++ticks;
    }
    ticker.end_turn();
    allowed = std::min(2 * allowed, std::max(1.0, ticks * kTurnSeconds / turn.seconds()));
    count_seconds(held, turn);
  }
}

// Null if there is none for float32 to be had. The chains have then gone back to float64.
Sampler::Ticker* Sampler::ticker_for(const std::vector<Run*>& held, Tickers& tickers, int slots, int workers,
                                     DrawQueue& draws, Corrector& corrector) {
  const bool is_mixed = held.front()->correction.is_mixed();
  std::unique_ptr<Ticker>& ticker = tickers[is_mixed ? 1 : 0];
  try {
    if (const Density* density = ticker ? nullptr : is_mixed ? mixed_.float32() : &density_)
      ticker = std::make_unique<Ticker>(*this, *density, slots, workers, draws, corrector);
  } catch (const DeviceError&) {
    if (!is_mixed) throw;
  }
  for (Run* run : held) {
    if (!ticker) {
      corrector.give_up(run->chain, run->correction);
    } else if (in_one_batch_ && std::exchange(run->home, ticker.get()) != ticker.get()) {
      run->chain.keep_trajectory_at(ticker->keeps_trajectories() ? std::optional(run->index) : std::nullopt);
    }
  }
  return ticker.get();
}

// An exchange would wait for any chain that is fitting a map, so here the progress is reported without one.
void Sampler::tick_until_exchange(Ticker& ticker, const std::vector<Run*>& held, Stopwatch& turn,
                                  const SamplerCallbacks& callbacks) {
  while (ticker.tick()) {
    if (turn.seconds() < kTurnSeconds) continue;
    count_seconds(held, turn);
    const std::lock_guard lock(mutex_);
    for (Run* run : ticker.runs_under_way()) count_progress(*run);
    report_progress(callbacks, true);
    if (stopped_ || pausing_) return;
  }
}

void Sampler::count_seconds(const std::vector<Run*>& held, Stopwatch& turn) const {
  const double seconds = std::exchange(turn, {}).seconds();
  for (Run* run : held) {
    (run->counted_iterations < settings_.warmup ? run->report.warmup_seconds
                                                : run->report.sampling_seconds) += seconds;
  }
}

void Sampler::report_progress(const SamplerCallbacks& callbacks, bool has_work_left) {
  progress_.in_warmup = settings_.warmup > 0 && warm_chains_ < runs_.size();
  stopped_ = stopped_ || !callbacks.keep_going(progress_);
  pausing_ = !stopped_ && (pausing_ || (has_work_left && callbacks.checkpoints.is_due()));
}

// Hands chains back and takes the ones that have waited longest. False if there are none. For a checkpoint
// each thread waits here, and the last to come saves it.
bool Sampler::exchange(std::vector<Run*>& held, int slots, DrawQueue& draws,
                       const SamplerCallbacks& callbacks) {
  std::unique_lock lock(mutex_);
  for (Run* run : held) hand_back(*run);
  held_chains_ -= held.size();
  held.clear();
  report_progress(callbacks, !waiting_.empty());
  if (pausing_ && held_chains_ == 0) {
    save(draws, callbacks.checkpoints);
    pausing_ = false;
  }
  if (!pausing_) pause_over_.notify_all();
  pause_over_.wait(lock, [this] { return !pausing_ || stopped_; });
  if (!stopped_) take_waiting(held, slots);
  held_chains_ += held.size();
  return !held.empty();
}

// They have one precision. One that was paused waits until it can go some way.
void Sampler::take_waiting(std::vector<Run*>& held, int slots) {
  if (in_one_batch_ && mixed_.float32) keep_together();
  for (size_t left = waiting_.size(); left > 0 && std::ssize(held) < slots; --left) {
    Run* const run = waiting_.front();
    waiting_.pop_front();
    const int least_way = run->pause_at == settings_.warmup ? 1 : kFollowingLag / 4;
    const bool goes = run->pause_at - iterations(run->index) >= least_way &&
                      (held.empty() || run->correction.is_mixed() == held.front()->correction.is_mixed());
    goes ? held.push_back(run) : waiting_.push_back(run);
  }
}

void Sampler::keep_together() {
  const auto lagged = [&](int iteration) {
    return std::min(iteration + kFollowingLag, iteration < settings_.warmup ? settings_.warmup : INT_MAX);
  };
  int pause_at = INT_MAX;
  int end_from = INT_MAX;
  for (const Run& run : runs_) {
    if (run.correction.is_active()) {
      pause_at = std::min(pause_at, lagged(iterations(run.index)));
    } else {
      end_from = std::min(end_from, lagged(run.correction.watch().ended_at()));
    }
  }
  for (Run& run : runs_) {
    run.pause_at = run.correction.is_active() ? pause_at : INT_MAX;
    run.correction.end_from(end_from);
  }
}

void Sampler::count_progress(Run& run) {
  warm_chains_ += run.counted_iterations < settings_.warmup && !run.chain.in_warmup();
  progress_.iterations += run.chain.iterations() - run.counted_iterations;
  run.report.gradients += run.uncounted_gradients;
  progress_.gradients += std::exchange(run.uncounted_gradients, 0);
  progress_.chain_iterations[run.index] = run.counted_iterations = run.chain.iterations();
}

void Sampler::hand_back(Run& run) {
  count_progress(run);
  if (!run.chain.finished()) waiting_.push_back(&run);
}

}  // namespace stanpede::inference
