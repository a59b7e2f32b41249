// What a caller may choose of a Markov chain. The defaults are Stan's.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "density/density.hpp"

namespace stanpede::inference {

enum class Engine {
  Nuts,
  StaticHmc,  // as many leapfrog steps as fit in `integration_time`
  Fixed,      // every draw is the start, and no gradient is asked for
};

enum class Adaptation {
  None,      // warm-up runs, but tunes nothing
  Stan,      // the draws' variances or covariances, in windows
  Diagonal,  // these two minimise the Fisher divergence, from draws and their gradients
  LowRank,
};

constexpr bool is_fisher(Adaptation adaptation) {
  return adaptation == Adaptation::Diagonal || adaptation == Adaptation::LowRank;
}

enum class MetricKind { Unit, Diagonal, Dense };

// Hoffman and Gelman's constants for tuning the step size.
struct AveragingSettings {
  double gamma = 0.05;
  double kappa = 0.75;
  double t0 = 10;
};

// How Stan's adaptation divides warm-up, in iterations. In the two buffers only the step size is tuned.
struct WarmupPlan {
  // This plan if it fits, and else 15%, 75% and 10%. Below 20 iterations there is no window.
  WarmupPlan fitted_to(int warmup) const;

  bool operator==(const WarmupPlan&) const = default;

  int first_buffer = 75;
  int first_window = 25;
  int last_buffer = 50;
};

struct ChainSettings {
  uint64_t seed = 0;
  int first_id = 1;  // of the first chain; the others follow
  int warmup = 1000;
  int draws = 1000;
  double target_acceptance = 0.8;
  int max_depth = 10;

  Engine engine = Engine::Nuts;
  double integration_time = 6.283185307179586;

  Adaptation adaptation = Adaptation::Stan;
  MetricKind metric = MetricKind::Diagonal;  // under Stan's adaptation or none
  double step_size = 1;                      // where tuning starts
  double step_size_jitter = 0;  // each transition's step lies within this fraction of the tuned one
  AveragingSettings averaging;
  WarmupPlan plan;
  double gradient_work = 0;  // in processor cycles, roughly: what a low-rank metric is weighed against

  bool saves_warmup = false;    // whether warm-up's iterations are handed on as draws too
  bool keeps_momentum = false;  // whether a draw comes with its momentum and gradient
};

// What our own front ends use unless told otherwise. It depends on sizes alone, never on a clock.
Adaptation default_adaptation(const Density& density, int chains, double gradient_work);

// The settings that go with an adaptation: Stan's, or a shorter warm-up and some jitter.
void set_adaptation(Adaptation adaptation, ChainSettings& settings);

// "none", "stan", "diagonal" and "low-rank".
std::string_view adaptation_name(Adaptation adaptation);
std::optional<Adaptation> adaptation_named(std::string_view name);

}  // namespace stanpede::inference
