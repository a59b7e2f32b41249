// Automatic differentiation variational inference (Kucukelbir, Tran, Ranganath, Gelman and Blei, 2017).
#pragma once

#include "inference/approximate/gaussian.hpp"
#include "inference/settings.hpp"

namespace stanpede::inference {

// The names, meanings and defaults are CmdStan's.
struct AdviSettings {
  bool full_rank = false;
  int iterations = settings::kAdviIterations.preset;
  int grad_samples = settings::kAdviGradientDraws.preset;
  int elbo_samples = settings::kAdviElboDraws.preset;
  double eta = settings::kAdviStepSize.preset;  // unless it is adapted
  bool adapt = settings::kAdviAdapt.preset;
  int adapt_iterations = settings::kAdviAdaptIterations.preset;
  double tol_rel_obj = settings::kAdviTolerance.preset;
  int eval_elbo = settings::kAdviElboInterval.preset;
};

// An estimate of the ELBO, and of its recent relative changes.
struct ElboCheck {
  int iteration = 0;
  double seconds = 0;
  double elbo = 0;
  double mean_change = 0;
  double median_change = 0;
  bool mean_converged = false;
  bool median_converged = false;
  bool may_diverge = false;
};

// Any may be empty. They are called on the caller's thread.
struct AdviWatcher {
  std::function<void(double eta, double elbo)> tried_eta;  // -inf if it diverged
  std::function<void(double eta)> chose_eta;  // if it is adapted: once, after the ascent has borne it out
  std::function<void(const ElboCheck&)> checked;
  std::function<bool()> keep_going;  // after each iteration
};

struct Advi {
  Gaussian approximation;  // unless it was stopped
  double eta = 0;
  int iterations = 0;
  std::vector<ElboCheck> checks;
  bool converged = false;
  bool fell_back = false;  // it converged well below an earlier ELBO
  bool stopped = false;
};

// Throws InputError if no step size works, or the model rejects too many draws.
Advi fit_advi(Evaluator& evaluator, const AdviSettings& settings, std::span<const double> start,
              Sample sample, const AdviWatcher& watch);

}  // namespace stanpede::inference
