#include "inference/hmc/chain_settings.hpp"

#include <algorithm>
#include <array>

#include "density/density.hpp"
#include "inference/adaptation/low_rank.hpp"
#include "inference/hmc/hamiltonian.hpp"

namespace stanpede::inference {
namespace {

constexpr int kLeastWarmupWithWindow = 20;

static_assert(settings::kMaxDepth.range.most <= kDeepestTree);

// Under a metric that fits, all directions have one period, and a fixed step may be in time with it.
constexpr double kFisherJitter = 0.2;

// Of all chains together. Their stored draws then take 100 MB, and a GPU would wait for the host's steps.
constexpr int kMostLowRankCoordinates = 20'000;

// In the order of the enumeration.
constexpr std::array<std::string_view, 4> kAdaptationNames = {"none", "stan", "diagonal", "low-rank"};

}  // namespace

WarmupPlan WarmupPlan::fitted_to(int warmup) const {
  if (warmup < kLeastWarmupWithWindow) return {.first_buffer = warmup, .first_window = 0, .last_buffer = 0};
  if (int64_t{first_buffer} + first_window + last_buffer <= warmup) return *this;
  const int first = static_cast<int>(0.15 * warmup);
  const int last = warmup / 10;
  return {.first_buffer = first, .first_window = warmup - first - last, .last_buffer = last};
}

Adaptation default_adaptation(const Density& density, int chains, double gradient_work) {
  const int dimension = density.dimension();
  const bool pays = low_rank_pays(dimension, leapfrog_work(dimension, gradient_work));
  return pays && int64_t{chains} * dimension <= kMostLowRankCoordinates ? Adaptation::LowRank
                                                                        : Adaptation::Diagonal;
}

void set_adaptation(Adaptation adaptation, ChainSettings& settings) {
  settings.adaptation = adaptation;
  if (!is_fisher(adaptation)) return;
  settings.warmup = kFisherWarmup;
  settings.step_size_jitter = kFisherJitter;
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
