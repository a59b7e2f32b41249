#include "cli/fit_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "cli/messages.hpp"
#include "io/csv_reader.hpp"

namespace stanpede::cli {
namespace {

// The first two are those of Vehtari et al. (2021), and the third is CmdStan's.
constexpr double kHighestRHat = 1.01;
constexpr double kLeastEffectiveDraws = 400;
constexpr double kLeastEnergyFraction = 0.3;

std::string share_of_draws(int64_t count, const FitSummary& fit) {
  const int64_t all = int64_t{fit.chains} * fit.draws;
  return fmt::format("{} of {} ({:.3g}%)", count, count_of(all, "draw"),
                     100 * static_cast<double>(count) / static_cast<double>(all));
}

// The quantities whose `badness` is above a limit. NaN never is.
struct Offenders {
  Offenders(const FitSummary& fit, double limit,
            const std::function<double(const inference::Summary&)>& badness) {
    for (const Quantity& quantity : fit.quantities) {
      const double value = badness(quantity.summary);
      if (!(value > limit)) continue;
      if (count++ > 0 && value <= worst) continue;
      worst = value;
      worst_name = io::display_name(quantity.column);
    }
  }

  std::string names() const {
    return count == 1 ? worst_name : fmt::format("{} and {}", worst_name, count_of(count - 1, "other"));
  }

  int64_t count = 0;
  double worst = 0;
  std::string worst_name;
};

std::string divergences(const FitSummary& fit) {
  if (fit.divergences == 0) return {};
  return fmt::format(
      "{} ended in a divergence.\n"
      "The sampler met curvature too sharp for its steps, so it may have missed part of the posterior.\n"
      "Try --adapt-delta 0.95 or higher. If they remain, reparameterize: non-centre any hierarchical "
      "effects.",
      share_of_draws(fit.divergences, fit));
}

std::string r_hat(const FitSummary& fit) {
  const Offenders high(fit, kHighestRHat,
                       [&](const inference::Summary& s) { return fit.nested ? s.nested_r_hat : s.r_hat; });
  if (high.count == 0) return {};
  return fmt::format(
      "{}R-hat is above {} for {}, and reaches {:.3f}.\n"
      "{} disagree, so the estimates cannot be trusted yet.\n"
      "Try more --warmup and --draws. If that fails, look for several modes, or parameters that the data "
      "cannot tell "
      "apart.",
      fit.nested ? "nested " : "", kHighestRHat, high.names(), high.worst,
      fit.nested ? "Chains with different starts" : "The chains, or their halves,");
}

std::string effective_draws(const FitSummary& fit) {
  const Offenders low(fit, -kLeastEffectiveDraws,
                      [](const inference::Summary& s) { return -std::fmin(s.ess_bulk, s.ess_tail); });
  if (low.count == 0) return {};
  return fmt::format(
      "the effective sample size is below {} for {}, and falls to {:.0f}.\n"
      "Means and intervals are rough with so few independent draws. Try more --draws.",
      kLeastEffectiveDraws, low.names(), std::floor(-low.worst));
}

std::string energy(const FitSummary& fit) {
  std::vector<double> low = fit.energy_fractions;
  std::erase_if(low, [](double fraction) { return !(fraction < kLeastEnergyFraction); });
  if (low.empty()) return {};
  return fmt::format(
      "E-BFMI is below {} in {} of {}, and falls to {:.2f}.\n"
      "The sampler moves slowly between the posterior's centre and its tails, and may not have reached "
      "them.\n"
      "Try a reparameterization, or priors with lighter tails.",
      kLeastEnergyFraction, low.size(), count_of(fit.chains, "chain"),
      *std::min_element(low.begin(), low.end()));
}

std::string tree_depth(const FitSummary& fit) {
  if (fit.draws_at_max_depth == 0) return {};
  return fmt::format(
      "{} reached the maximum tree depth of {}.\n"
      "Their trajectories were cut short, which wastes time but does not bias the estimates.\n"
      "Try a higher --max-depth, or centre and scale the predictors.",
      share_of_draws(fit.draws_at_max_depth, fit), *fit.max_depth);
}

std::string empty_chains(const FitSummary& fit) {
  if (fit.empty_chains == 0) return {};
  return fmt::format("the summary leaves out {} without draws.", count_of(fit.empty_chains, "chain"));
}

std::string uneven_chains(const FitSummary& fit) {
  if (fit.draws == fit.longest_draws) return {};
  return fmt::format("the chains have from {} to {} draws, so only the first {} of each are summarized.",
                     fit.draws, fit.longest_draws, fit.draws);
}

}  // namespace

std::vector<std::string> fit_warnings(const FitSummary& fit) {
  std::vector<std::string> warnings;
  for (const auto look_for :
       {empty_chains, uneven_chains, divergences, r_hat, effective_draws, energy, tree_depth}) {
    if (std::string warning = look_for(fit); !warning.empty()) warnings.push_back(std::move(warning));
  }
  return warnings;
}

}  // namespace stanpede::cli
