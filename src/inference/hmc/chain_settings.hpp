// What a caller may choose of a Markov chain. The defaults are Stan's.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "density/density.hpp"
#include "inference/settings.hpp"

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
  double gamma = settings::kGamma.preset;
  double kappa = settings::kKappa.preset;
  double t0 = settings::kT0.preset;
};

// How Stan's adaptation divides warm-up, in iterations. In the two buffers only the step size is tuned.
struct WarmupPlan {
  // This plan if it fits, and else 15%, 75% and 10%. Below 20 iterations there is no window.
  WarmupPlan fitted_to(int warmup) const;

  bool operator==(const WarmupPlan&) const = default;

  int first_buffer = settings::kFirstBuffer.preset;
  int first_window = settings::kFirstWindow.preset;
  int last_buffer = settings::kLastBuffer.preset;
};

struct ChainSettings {
  uint64_t seed = 0;
  int first_id = settings::kFirstId.preset;  // of the first chain; the others follow
  int warmup = settings::kWarmup.preset;
  int draws = settings::kDraws.preset;
  double target_acceptance = settings::kAdaptDelta.preset;
  int max_depth = settings::kMaxDepth.preset;

  Engine engine = Engine::Nuts;
  double integration_time = settings::kIntegrationTime.preset;

  Adaptation adaptation = Adaptation::Stan;
  MetricKind metric = MetricKind::Diagonal;                    // under Stan's adaptation or none
  double step_size = settings::kStepSize.preset;               // where tuning starts
  double step_size_jitter = settings::kStepSizeJitter.preset;  // as a fraction of the tuned step
  AveragingSettings averaging;
  WarmupPlan plan;
  double gradient_work = 0;  // in processor cycles, roughly: what a low-rank metric is weighed against

  bool saves_warmup =
      settings::kSaveWarmup.preset;  // whether warm-up's iterations are handed on as draws too
  bool keeps_momentum = false;       // whether a draw comes with its momentum and gradient
};

// What our own front ends use unless told otherwise. It depends on sizes alone, never on a clock.
Adaptation default_adaptation(const Density& density, int chains, double gradient_work);

inline constexpr int kFisherWarmup = 500;

// The settings that go with an adaptation: Stan's, or a shorter warm-up and some jitter.
void set_adaptation(Adaptation adaptation, ChainSettings& settings);

// "none", "stan", "diagonal" and "low-rank".
std::string_view adaptation_name(Adaptation adaptation);
std::optional<Adaptation> adaptation_named(std::string_view name);

}  // namespace stanpede::inference
