#include "inference/precision/watch.hpp"

#include <algorithm>
#include <cmath>

#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

// At this deviation of d, the correction refuses one proposal in 18.
constexpr double kMostError = 0.1;
// Noise in the energy lowers the acceptance at any step size. Within this multiple of the rejection that
// warm-up aims at, it shortens the step by less than a twentieth.
constexpr double kErrorOfRejection = 0.7;
// After warm-up the step is fixed, and the choice should stand unless the chain would begin to stick. A
// single change of 1.7 in d passes this.
constexpr double kMostKeptError = 0.3;

// The trial asks for half the error, so that a chain near the limit does not go to and fro.
constexpr double kTrialShare = 0.5;
constexpr int kLeastPasses = 4;  // doubled each time that the chain has had to go back
constexpr int kMostDoublings = 8;

// The checks or transitions that a running mean remembers.
constexpr double kWarmupMemory = 8;
constexpr double kKeptMemory = 16;
constexpr double kOverflowMemory = 100;
constexpr double kMostOverflowShare = 0.1;

// Warm-up needs no correction, so it checks only every eighth draw or so. A long trajectory counts for more,
// since noise shows as a collapse of the step.
constexpr int kIterationCredit = 8;
constexpr int kGradientsOfCredit = 16;
constexpr int kTrialCredit = 8;
constexpr int kMixedCredit = 64;

}  // namespace

PrecisionWatch::PrecisionWatch(int warmup, int64_t gradients_before_trial, bool is_strict)
    : warmup_(warmup),
      is_strict_(is_strict),
      stage_(warmup > 0 ? Stage::Trial : Stage::Float64),
      cause_(gradients_before_trial > 0 ? Cause::NotRepaid : Cause::ShortWarmup),
      gradients_before_trial_(gradients_before_trial) {}

double PrecisionWatch::error() const { return std::sqrt(variance_); }

bool PrecisionWatch::count(int iteration, int gradients) {
  if (stage_ == Stage::Trial && iteration >= warmup_ / 2) {
    end(cause_, iteration);
    return false;
  }
  gradients_before_trial_ = std::max<int64_t>(gradients_before_trial_ - gradients, 0);
  if (gradients_before_trial_ > 0) return false;
  if (cause_ == Cause::NotRepaid) cause_ = Cause::ShortWarmup;
  credit_ += std::min(gradients, kIterationCredit) + (gradients / kGradientsOfCredit);
  if (credit_ < (stage_ == Stage::Trial ? kTrialCredit : kMixedCredit) && iteration + 1 < warmup_)
    return false;
  credit_ = 0;
  return true;
}

void PrecisionWatch::count_overflow(bool has_overflowed) {
  overflow_share_ += ((has_overflowed ? 1 : 0) - overflow_share_) / kOverflowMemory;
}

void PrecisionWatch::judge(const Comparison& comparison) {
  const bool in_warmup = comparison.iteration < warmup_;
  // The difference of two values of d has twice their variance.
  const double square = (std::pow(comparison.change, 2) / 2) + std::pow(comparison.energy_error, 2);
  const double limit = !is_strict_ ? HUGE_VAL
                       : in_warmup ? std::min(kMostError, kErrorOfRejection * comparison.aimed_rejection)
                                   : kMostKeptError;
  if (stage_ == Stage::Trial) return judge_trial(comparison, square, limit);
  if (!std::isfinite(square)) {
    if (is_strict_ || in_warmup) go_back(Cause::Overflows, comparison.iteration);
    return;
  }
  if (comparison.has_moved) variance_ += (square - variance_) / (in_warmup ? kWarmupMemory : kKeptMemory);
  if (!is_strict_) return;
  if (error() > limit) return go_back(Cause::Coarse, comparison.iteration);
  if (comparison.shows_barrier) return go_back(Cause::Barrier, comparison.iteration);
  if (overflow_share_ > kMostOverflowShare) go_back(Cause::Overflows, comparison.iteration);
}

void PrecisionWatch::judge_trial(const Comparison& comparison, double square, double limit) {
  if (!std::isfinite(square)) {
    passes_ = 0;
    cause_ = Cause::Overflows;
    return;
  }
  if (!comparison.has_moved) return;
  variance_ += (square - variance_) / (passes_ + 1);
  if (std::sqrt(square) > kTrialShare * limit) {
    passes_ = 0;
    variance_ = square;
    // What sent the chain back says more than what keeps it there.
    if (failed_stages_ == 0) cause_ = Cause::Coarse;
  } else if (++passes_ >= kLeastPasses << failed_stages_) {
    stage_ = Stage::Mixed;
    overflow_share_ = 0;
  }
}

void PrecisionWatch::go_back(Cause cause, int iteration) {
  if (iteration >= warmup_ / 2 || failed_stages_ == kMostDoublings) return end(cause, iteration);
  stage_ = Stage::Trial;
  cause_ = cause;
  passes_ = 0;
  ++failed_stages_;
}

void PrecisionWatch::end(Cause cause, int iteration) {
  stage_ = Stage::Float64;
  cause_ = cause;
  ended_at_ = iteration;
}

void PrecisionWatch::archive(const Archive& archive) {
  archive.count("stage", stage_, static_cast<int>(Stage::Mixed));
  archive.count("cause", cause_, static_cast<int>(Cause::OtherChain));
  archive.count("ended_at", ended_at_);
  archive.count("gradients_before_trial", gradients_before_trial_, INT64_MAX);
  archive.count("credit", credit_, kMixedCredit);
  archive.count("passes", passes_);
  archive.count("failed_stages", failed_stages_, kMostDoublings);
  archive.number("variance", variance_);
  archive.number("overflow_share", overflow_share_);
}

}  // namespace stanpede::inference
