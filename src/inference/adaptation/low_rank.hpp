// The low-rank part of Fisher adaptation: the directions in which a diagonal metric fits the posterior worst.
#pragma once

#include <deque>

#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {

inline constexpr size_t kMostFittedDraws = 300;

// Corrects the diagonal metric `scale` from some draws, in as many directions as repay their cost in each
// leapfrog step. That may be none. `step_work` is what a step costs without them, in processor cycles.
Metric fit_low_rank(const Vector& scale, const std::deque<Position>& draws, double step_work);

// The cycles that a leapfrog step takes under a diagonal metric, with its gradient.
double leapfrog_work(size_t dimension, double gradient_work);

// Whether all the fits of a warm-up are cheap beside the chain's leapfrog steps, and have draws enough.
bool low_rank_pays(size_t dimension, double step_work);

}  // namespace stanpede::inference
