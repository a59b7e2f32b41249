#include "inference/scouting.hpp"

#include <algorithm>
#include <cmath>

#include "support/errors.hpp"

namespace stanpede::inference {
namespace {

constexpr int kScouts = 4;
constexpr int kIterations = 40;
constexpr int kJudgedIterations = 5;  // the last of them
constexpr int kDepth = 4;

// A scout is passed over if another found a mode whose log mass is greater by this much.
constexpr double kMargin = 10;

struct Finding {
  Position end;
  double log_mass = 0;  // the mean log density, plus the entropy of a normal with the metric's scales
};

// The user's seeds have 32 bits.
uint64_t scout_seed(uint64_t seed, int scout) { return seed + (static_cast<uint64_t>(scout + 1) << 32U); }

// One scout for each chain.
std::vector<Finding> send_out(const Density& density, const ChainSettings& settings,
                              std::vector<Position> starts, int threads,
                              const std::function<bool(const Progress&)>& keep_going) {
  std::vector<Finding> findings;
  for (const Position& start : starts) findings.push_back({start});
  const auto judge = [&](const Draw& draw) {
    Finding& finding = findings[draw.chain];
    finding.log_mass += draw.transition.log_density / kJudgedIterations;
    if (draw.index > 0) return;
    for (const double scale : draw.metric->scale) finding.log_mass += std::log(scale);
  };
  Sampler sampler(density, settings, std::move(starts));
  sampler.run(threads, {.take_draw = judge, .keep_going = keep_going});
  for (int index = 0; index < std::ssize(findings); ++index) {
    const Chain& chain = sampler.chain(index);
    if (!chain.finished()) continue;
    findings[index].end.point = chain.draw();
    findings[index].end.gradient = chain.gradient();
    findings[index].end.log_density = chain.transition().log_density;
  }
  return findings;
}

}  // namespace

Scouted scout(const Density& density, const ChainSettings& settings, const StartMaker& make_starts,
              int threads, const std::function<bool(const Progress&)>& keep_going) {
  ChainSettings brief{.first_id = settings.first_id,
                      .warmup = kIterations - kJudgedIterations,
                      .draws = kJudgedIterations,
                      .max_depth = std::min(kDepth, settings.max_depth),
                      .adaptation = Adaptation::Diagonal};
  std::vector<Finding> best;
  Scouted scouted;
  bool goes_on = true;
  for (int round = 0; round < kScouts && goes_on; ++round) {
    brief.seed = scout_seed(settings.seed, round);
    const int64_t earlier_gradients = scouted.gradients;
    const auto report = [&](const Progress& progress) {
      scouted.gradients = earlier_gradients + progress.gradients;
      const int64_t total =
          std::ssize(progress.chain_iterations) * (int64_t{settings.warmup} + settings.draws);
      return goes_on = keep_going({.total_iterations = total, .gradients = scouted.gradients});
    };
    std::vector<Position> starts;
    try {
      starts = make_starts(round == 0 ? settings.seed : brief.seed);
    } catch (const InputError&) {
      if (round == 0) throw;
      break;  // sound starts are rare, and there is one already
    }
    std::vector<Finding> findings = send_out(density, brief, std::move(starts), threads, report);
    if (round == 0) best = findings;
    for (size_t chain = 0; chain < best.size(); ++chain) {
      if (findings[chain].log_mass > best[chain].log_mass + kMargin) best[chain] = std::move(findings[chain]);
    }
  }
  for (Finding& finding : best) scouted.starts.push_back(std::move(finding.end));
  return scouted;
}

}  // namespace stanpede::inference
