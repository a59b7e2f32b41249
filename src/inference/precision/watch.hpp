// Decides whether a chain's trajectories run in float32, from how that compares with float64 at its draws.
//
// Warm-up begins in float64, with float32 on trial. So a model for which float32 is too coarse never takes a
// step in it. A chain that passes runs in float32 for as long as it goes on passing. Up to the middle of
// warm-up it may be tried again, since errors can be large far from the typical set and small within it.
#pragma once

#include <cstdint>

namespace stanpede {
class Archive;
}

namespace stanpede::inference {

// What a check has found. `d` is the log density in float64 less that in float32.
struct Comparison {
  int iteration = 0;
  bool has_moved = false;      // since the last check. If not, `change` says nothing
  double change = 0;           // in d, since then; not finite if either density is not
  double energy_error = 0;     // that the gradient's error gives a leapfrog step; only known in warm-up
  double aimed_rejection = 1;  // see Tuner
  bool shows_barrier = false;  // whether float32 was far too low at a point that the chain ought to visit
};

class PrecisionWatch {
 public:
  enum class Stage : uint8_t { Float64, Trial, Mixed };

  // Why a chain is not in mixed precision. Checkpoints hold these numbers.
  enum class Cause : uint8_t {
    NotAsked,
    NotRepaid,    // it took too few gradients to repay compiling another
    ShortWarmup,  // the trial could not be finished
    Unavailable,  // the float32 gradient could not be compiled, or had no room
    Coarse,
    Overflows,  // too often
    Barrier,
    OtherChain,  // which shares its batch, went back
  };

  // For a chain that stays in float64.
  PrecisionWatch() = default;
  // The trial begins after so many gradients. A watch that is not strict passes any finite error.
  PrecisionWatch(int warmup, int64_t gradients_before_trial, bool is_strict);

  Stage stage() const { return stage_; }
  Cause cause() const { return cause_; }
  int ended_at() const { return ended_at_; }  // the iteration in which the stage became Float64
  double error() const;                       // the deviation of d, as last estimated

  // Takes each iteration of warm-up, and gives true if its draw is to be checked.
  bool count(int iteration, int gradients);
  // Takes each transition in float32, with whether float64 had to stand in at some point on its way.
  void count_overflow(bool has_overflowed);
  void judge(const Comparison& comparison);
  void end(Cause cause, int iteration);

  void archive(const Archive& archive);

 private:
  void judge_trial(const Comparison& comparison, double square, double limit);
  void go_back(Cause cause, int iteration);

  int warmup_ = 0;
  bool is_strict_ = true;
  Stage stage_ = Stage::Float64;
  Cause cause_ = Cause::NotAsked;
  int ended_at_ = 0;
  int64_t gradients_before_trial_ = 0;
  int credit_ = 0;  // towards the next check
  int passes_ = 0;  // of the trial, in a row
  int failed_stages_ = 0;
  double variance_ = 0;
  double overflow_share_ = 0;
};

}  // namespace stanpede::inference
