#include "inference/chain_settings.hpp"

#include <algorithm>
#include <array>

#include "inference/density.hpp"

namespace stanpede::inference {
namespace {

constexpr int kLeastWarmupWithWindow = 20;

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

Adaptation default_adaptation(const Density&, int) { return Adaptation::Stan; }

int default_warmup(Adaptation adaptation) {
  return adaptation == Adaptation::Diagonal || adaptation == Adaptation::LowRank ? 400 : 1000;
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
