// BFGS and L-BFGS, as a state machine that asks for one gradient at a time, so that many can share a batch.
#pragma once

#include <cmath>
#include <deque>

#include "inference/optimize/optimizer.hpp"

namespace stanpede::inference {

// In log density: that of a move by a seventieth of a standard deviation.
inline constexpr double kSlightGain = 1e-4;

// A step, and how much the gradient fell along it.
struct Secant {
  Vector step;
  Vector fall;
  double product = 0;  // of the two; positive
};

// The BFGS update of an estimate of the inverse of the negative Hessian.
void update_covariance(RowMatrix& covariance, const Secant& secant);

// Looks for a step that meets the weak Wolfe conditions, which a density with kinks can meet too.
class LineSearch {
 public:
  enum class Verdict : uint8_t { GoOn, Found, Failed };

  LineSearch() = default;
  LineSearch(double log_density, double slope, double first_alpha);

  double alpha() const { return alpha_; }
  // Takes the values at alpha(); the log density is -inf if the point is of no use.
  Verdict take(double log_density, double slope);
  // After a failure: the gain that it saw, or infinity if the density rose until it was no longer finite.
  double forgone_gain() const {
    return std::isinf(long_.log_density) ? HUGE_VAL : short_.log_density - start_.log_density;
  }

 private:
  struct Probe {
    double alpha = 0;
    double log_density = 0;
    double slope = 0;
  };

  bool has_gained(double log_density, double slope) const;
  double between() const;

  Probe start_;
  Probe short_;  // the longest step that was too short
  Probe long_{.alpha = HUGE_VAL};
  double alpha_ = 0;
  int trials_ = 0;
};

Iterate first_iterate(Position start);

class QuasiNewton {
 public:
  // It has converged once `passes` iterations in a row pass a test.
  QuasiNewton(const OptimizerSettings& settings, Iterate start, int passes);

  // Goes on as if from a new start, with a diagonal covariance that took so many evaluations to find.
  void restart(Vector variances, int evaluations);
  void end_with(Ending ending) { iterate_.ending = ending; }

  const Iterate& iterate() const { return iterate_; }
  bool finished() const { return iterate_.ending != Ending::None; }
  // The latest last. An iteration adds one unless rounding or a failure prevents it.
  const std::deque<Secant>& secants() const { return secants_; }
  // The diagonal that L-BFGS builds its covariance on.
  const Vector& variances() const { return variances_; }
  bool has_new_secant() const { return has_new_secant_; }

  // The most that a failed search saw, or was promised by the curvature, since the last real gain.
  double unmet_promise() const { return unmet_promise_; }

  // Where the next gradient is needed.
  const Vector& point() const { return trial_; }
  // True if that ends an iteration.
  bool advance(const Evaluation& evaluation);

 private:
  void follow_gradient();
  void begin_search(double alpha);
  void place_trial();
  void accept(const Evaluation& evaluation);
  void learn(Secant secant);
  void choose_direction();
  Ending passed_test(double earlier_log_density) const;
  void judge(double earlier_log_density);

  OptimizerSettings settings_;
  Iterate iterate_;
  std::deque<Secant> secants_;
  Vector first_variances_;  // before any secant
  Vector variances_;
  RowMatrix covariance_;  // for BFGS
  Vector direction_;
  Vector trial_;
  LineSearch search_;
  double first_alpha_ = 0;
  double unmet_promise_ = 0;
  double failed_at_ = HUGE_VAL;  // the log density
  int wanted_passes_;
  int passes_ = 0;
  Ending passed_ = Ending::None;  // the test that the first of them passed
  bool follows_gradient_ = true;  // in this search
  bool has_new_secant_ = false;
  bool knows_scales_ = false;
};

// Takes each through one iteration.
void iterate_together(Evaluator& evaluator, std::span<QuasiNewton* const> climbers);

}  // namespace stanpede::inference
