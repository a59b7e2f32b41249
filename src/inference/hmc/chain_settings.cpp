#include "inference/hmc/chain_settings.hpp"

#include <algorithm>
#include <array>

#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {
namespace {

constexpr int kLeastWarmupWithWindow = 20;

static_assert(settings::kMaxDepth.range.most <= kDeepestTree);

// Under a metric that fits, all directions have one period, and a fixed step may be in time with it.
constexpr double kFisherJitter = 0.2;

// Of one chain, and of all together. Their stored draws then take up to 400 MB.
constexpr int kMostTriangularDimension = 30'000;
constexpr int kMostTriangularCoordinates = 100'000;

// Processor cycles in a leapfrog step: in any, and for each coordinate.
constexpr double kStepWork = 300;
constexpr double kCoordinateWork = 20;

// A device's speed at such loops beside a core's. It also waits for memory in each level, there and back, and
// for the kernels of a map or a low-rank part to start.
constexpr double kDeviceLoopSpeed = 40;
constexpr double kLevelWork = 7000;
constexpr int kLevelsOfLaunches = 6;

// In the order of the enumeration.
constexpr std::array<std::string_view, 5> kAdaptationNames = {"none", "stan", "diagonal", "low-rank",
                                                              "triangular"};

}  // namespace

WarmupPlan WarmupPlan::fitted_to(int warmup) const {
  if (warmup < kLeastWarmupWithWindow) return {.first_buffer = warmup, .first_window = 0, .last_buffer = 0};
  if (int64_t{first_buffer} + first_window + last_buffer <= warmup) return *this;
  const int first = static_cast<int>(0.15 * warmup);
  const int last = warmup / 10;
  return {.first_buffer = first, .first_window = warmup - first - last, .last_buffer = last};
}

StepWork step_work(size_t dimension, const ChainSettings& settings) {
  StepWork work{.plain = settings.gradient_work + kStepWork};
  if (settings.chains_on_device > 0) {
    work.loop_share = 1 / kDeviceLoopSpeed;
    work.level = kLevelWork / settings.chains_on_device;
  }
  work.plain += work.of_loops(kCoordinateWork * static_cast<double>(dimension), 0);
  return work;
}

double StepWork::of_loops(double cycles, int levels) const {
  return (loop_share * cycles) + (levels > 0 ? level * (levels + kLevelsOfLaunches) : 0);
}

Adaptation default_adaptation(int dimension, int chains) {
  const bool has_room =
      dimension <= kMostTriangularDimension && int64_t{chains} * dimension <= kMostTriangularCoordinates;
  return has_room ? Adaptation::Triangular : Adaptation::Diagonal;
}

void set_adaptation(Adaptation adaptation, ChainSettings& settings) {
  settings.adaptation = adaptation;
  if (!is_fisher(adaptation)) return;
  settings.warmup = kFisherWarmup;
  settings.step_size_jitter = kFisherJitter;
  settings.adapts_trajectories = true;
}

std::string_view adaptation_name(Adaptation adaptation) {
  return kAdaptationNames[static_cast<size_t>(adaptation)];
}

std::optional<Adaptation> adaptation_named(std::string_view name) {
  const auto* const found = std::find(kAdaptationNames.begin(), kAdaptationNames.end(), name);
  if (found == kAdaptationNames.end()) return std::nullopt;
  return static_cast<Adaptation>(found - kAdaptationNames.begin());
}

}  // namespace stanpede::inference
