// The low-rank part of Fisher adaptation: the directions in which a diagonal metric fits the posterior worst.
#pragma once

#include <deque>

#include "inference/hamiltonian.hpp"

namespace stanpede::inference {

// Corrects the diagonal metric `scale` from some draws, in as many directions as repay their cost in each
// leapfrog step. That may be none. `step_work` is what a step costs without them, in processor cycles.
Metric fit_low_rank(const Vector& scale, const std::deque<Position>& draws, double step_work);

// The cycles that this takes.
double low_rank_fit_work(double dimension, double draws);

}  // namespace stanpede::inference
