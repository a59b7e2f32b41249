// What a caller may choose of a Markov chain. The defaults are Stan's.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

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
  Diagonal,  // these three minimise the Fisher divergence, from draws and their gradients
  LowRank,
  Triangular,  // of low rank, after a change of coordinates
};

constexpr bool is_fisher(Adaptation adaptation) {
  return adaptation != Adaptation::None && adaptation != Adaptation::Stan;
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
  bool adapts_trajectories = false;                            // see TrajectoryAdaptation
  MetricKind metric = MetricKind::Diagonal;                    // under Stan's adaptation or none
  double step_size = settings::kStepSize.preset;               // where tuning starts
  double step_size_jitter = settings::kStepSizeJitter.preset;  // as a fraction of the tuned step
  AveragingSettings averaging;
  WarmupPlan plan;
  double gradient_work = 0;  // in processor cycles, roughly: what a map or a low-rank part is weighed against
  int chains_on_device = 0;  // that share each of its steps; none if the host takes the steps
  int fitting_threads = 1;   // for each chain's fit of a map. They never change a draw.
  // The coordinates, with those first on which others are likeliest to depend. If null, as they come.
  std::shared_ptr<const std::vector<int>> parents_first;

  bool saves_warmup =
      settings::kSaveWarmup.preset;  // whether warm-up's iterations are handed on as draws too
  bool keeps_momentum = false;       // whether a draw comes with its momentum and gradient
};

// Processor cycles in one chain's leapfrog step. On a device, they stand for its share of the time.
struct StepWork {
  // Of loops that take a core so many cycles, in so many levels; see Note [Level scheduling].
  double of_loops(double cycles, int levels) const;

  double plain;           // with the gradient, but with no map or low-rank part
  double loop_share = 1;  // of a core's cycles
  double level = 0;       // none on the host
};

StepWork step_work(size_t dimension, const ChainSettings& settings);

// What our own front ends use unless told otherwise. It depends on sizes alone, never on a clock.
Adaptation default_adaptation(int dimension, int chains);

inline constexpr int kFisherWarmup = 500;

// The settings that go with an adaptation: Stan's, or a shorter warm-up and some jitter.
void set_adaptation(Adaptation adaptation, ChainSettings& settings);

// "none", "stan", "diagonal", "low-rank" and "triangular".
std::string_view adaptation_name(Adaptation adaptation);
std::optional<Adaptation> adaptation_named(std::string_view name);

}  // namespace stanpede::inference
