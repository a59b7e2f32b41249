// The log density and its gradient, for their own sake.
#pragma once

#include "fitting/run/earlier_draws.hpp"
#include "fitting/run/starts.hpp"
#include "inference/settings.hpp"

namespace stanpede::fitting {

// Columns: lp__, then g_NAME for each unconstrained coordinate. Throws InputError if a point is rejected.
void run_log_prob(const model::Model& model, bool jacobian, const Points& points, int threads, Sink& sink);

struct GradientTestSettings {
  double epsilon = settings::kDifferenceStep.preset;     // the step of the differences
  double error = settings::kDifferenceTolerance.preset;  // the largest gap that passes
  // Whether that is a share of a gradient above 1, and comes on top of what rounding does to the difference.
  bool is_relative = false;
};

struct GradientTest {
  inference::Position position;  // with the model's gradient
  std::vector<double> differences;
  std::vector<bool> passes;
  int failures = 0;
};

// At a start, as for a chain.
GradientTest test_gradient(const model::Model& model, const GradientTestSettings& settings,
                           const RunSettings& run, const Starts& starts);

}  // namespace stanpede::fitting
