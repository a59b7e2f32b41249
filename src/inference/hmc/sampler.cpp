#include "inference/hmc/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "inference/hmc/interlude.hpp"
#include "platform/memory.hpp"
#include "platform/thread_pool.hpp"
#include "platform/watch.hpp"
#include "support/archive.hpp"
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

}  // namespace

// Takes some chains through one gradient each at a time.
class Sampler::Ticker {
 public:
  Ticker(const Sampler& sampler, int slots, int workers, DrawQueue& draws)
      : settings_(sampler.settings_),
        moves_(sampler.runs_.front().chain.moves()),
        batch_(open_batch(sampler, slots)),
        dimension_(sampler.density_.dimension()),
        pool_(workers),
        draws_(draws) {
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

  // False if the turn must end, because a chain has left warm-up or finished.
  bool tick() {
    if (has_interludes()) return tick_with_interludes();
    if (moves_) evaluate();
    if (pool_.size() > 1 && is_worth_sharing()) {
      pool_.run(static_cast<int>(slots_.size()), [this](int slot) { advance(slots_[slot]); });
    } else {
      for (const Slot& slot : slots_) advance(slot);
    }
    return goes_on_;
  }

  // The chains are then this thread's alone.
  void end_turn() {
    for (Interlude& interlude : interludes_) interlude.finish();
  }

 private:
  struct Slot {
    Run* run;
    std::span<double> point;
    const LeapfrogSlot* leapfrog;
    Evaluation evaluation = {};
  };

  static std::unique_ptr<DensityBatch> open_batch(const Sampler& sampler, int slots) {
    const Density& density = sampler.density_;
    const bool on_device = density.prefers_one_batch() &&
                           is_worth_keeping_on_device(slots, density.dimension()) &&
                           std::ranges::all_of(sampler.runs_, &Chain::suits_device, &Run::chain);
    return on_device ? density.open_for_trajectories(slots, sampler.settings_.max_depth)
                     : density.open(slots);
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

  static void post(const Slot& slot) {
    if (slot.leapfrog != nullptr) return slot.run->chain.post(*slot.leapfrog);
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
      if (evaluation.log_density == -HUGE_VAL && batch_->rejected(slot)) note_rejection(*run, point);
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
    if (chain.advance(slot.evaluation)) {
      const int draws = chain.iterations() - settings_.warmup;
      if (draws > 0 || settings_.saves_warmup) draws_.push(last_draw(*slot.run));
      if (draws == 0 || chain.finished()) goes_on_ = false;
    }
    post(slot);
  }

  const ChainSettings& settings_;
  bool moves_;
  std::unique_ptr<DensityBatch> batch_;
  int dimension_;
  ThreadPool pool_;
  DrawQueue& draws_;
  std::vector<Slot> slots_;
  std::vector<const Slot*> on_host_;  // those that took only a gradient from the device in this tick
  std::atomic<bool> goes_on_ = true;
  std::vector<Interlude> interludes_;  // of each slot, or none; last, so that their threads end first
};

Sampler::Sampler(const Density& density, const ChainSettings& settings, std::vector<Position> starts,
                 const std::vector<Vector>& inverse_metrics) try
    : density_(density), settings_(settings) {
  runs_.reserve(starts.size());
  for (int index = 0; index < std::ssize(starts); ++index) {
    const Vector inverse =
        inverse_metrics.empty() ? Vector() : inverse_metrics[index % inverse_metrics.size()];
    runs_.push_back({.index = index,
                     .chain = Chain(settings, settings.first_id + index, std::move(starts[index]), inverse)});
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
  const bool in_one_batch = density_.prefers_one_batch();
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
  DrawQueue draws(in_one_batch ? std::min(threads - workers, chains) : 0, take_draw);
  try {
    if (in_one_batch) {
      // This thread is then free to save the chains, should the other be stuck in a kernel.
      run_watched([&] { work(chains, workers, draws, callbacks); });
    } else {
      ThreadPool pool(std::min(threads, chains));
      pool.run(pool.size(), [&](int) { work_alone(draws, callbacks); });
    }
  } catch (const Interrupted&) {
    // A chain that is past a draw which was never taken cannot go on. The last checkpoint stands then.
    if (!has_lost_draw) save(draws, callbacks.checkpoints);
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
  Ticker ticker(*this, slots, workers, draws);
  if (density_.prefers_one_batch()) {
    for (Run* run : waiting_)
      run->chain.keep_trajectory_at(ticker.keeps_trajectories() ? std::optional(run->index) : std::nullopt);
  }
  std::vector<Run*> held;
  double allowed = 1;
  while (exchange(held, slots, draws, callbacks)) {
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
  for (; !stopped_ && !waiting_.empty() && std::ssize(held) < slots; waiting_.pop_front()) {
    held.push_back(waiting_.front());
  }
  held_chains_ += held.size();
  return !held.empty();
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
