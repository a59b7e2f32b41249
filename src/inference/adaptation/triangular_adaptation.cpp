#include "inference/adaptation/triangular_adaptation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "inference/adaptation/conditional_fit.hpp"
#include "inference/adaptation/softplus_fit.hpp"
#include "inference/hmc/map_rows.hpp"
#include "inference/hmc/vector_loops.hpp"
#include "platform/thread_pool.hpp"
#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

// The shares of warm-up at which a fit falls due.
constexpr std::array kFitShares = {0.1, 0.14, 0.2, 0.32, 0.48, 0.7};

// In the first fits the chain may still be drifting, and any map that follows the drift would seem to gain.
// So they count only if they explain most of it.
constexpr size_t kEarlyFits = 3;
constexpr double kMostEarlyDifficulty = 15;

// A later fit that finds nothing, or an early one that does harm, divides what the next may cost by this.
constexpr double kCutAfterFailure = 4;
// Draws that seem harder than this are of a chain on its way in. A fit to them says nothing of later ones.
constexpr double kDriftDifficulty = 1000;

constexpr size_t kLeastDraws = 24;
constexpr double kParentsForEachDraw = 2.0 / 3;

// A map is sought only if one could gain so much, and taken only if it seems to gain so much.
constexpr double kLeastRoom = 1.3;
constexpr double kLeastGain = 1.2;
// A newer map has seen more of the tails, so it may seem worse than the last by this factor.
constexpr double kNewerMargin = 1.2;

// What the probe and each fit may cost, as shares of the rest of a chain with the default number of draws.
// The real number must not count, since a run may be resumed for more.
constexpr double kProbeShare = 0.1;
constexpr double kFitShare = 0.04;
// In processor cycles: what any fit may cost, and what one costs for each draw of each coordinate, each
// parent of that, and each pair of parents.
constexpr double kFreeWork = 1e7;
constexpr double kChildWork = 400;
constexpr double kParentWork = 60;
constexpr double kPairWork = 1;
constexpr double kSweepWork = 2;  // times the cube of the parents, whatever the draws

// If the probe cannot afford all coordinates, it moves only so many of the first.
constexpr size_t kFewParents = 48;

// The variance that a parent's slope may keep for want of terms, and for want of scales, as a share of the
// least that it can have.
constexpr double kTermTolerance = 0.02;
constexpr double kScaleTolerance = 0.05;
// The scale of a group of effects is worth so many times what the draws show, since they seldom reach the
// funnel's neck.
constexpr double kFunnelWorth = 5;
constexpr double kLeastFunnelChildren = 10;

// What a softplus must divide a coordinate's squared imbalance by, if it costs nothing.
constexpr double kLeastSoftplusGain = 1.3;

// A map's levels may take so many times as long as the rest of a step on a device.
constexpr double kLevelShare = 2;
constexpr int kLevelsAlwaysAllowed = 32;

constexpr size_t kLeastSharedRound = 64;

Vector column_of(const std::vector<Position>& draws, Vector Position::* part, int coordinate) {
  Vector column(draws.size());
  for (size_t n = 0; n < draws.size(); ++n) column[n] = (draws[n].*part)[coordinate];
  return column;
}

Standardised standardised(Vector values, int coordinate) {
  Standardised column{.coordinate = coordinate, .values = std::move(values)};
  const auto count = static_cast<double>(column.values.size());
  for (const double value : column.values) column.mean += value / count;
  for (double& value : column.values) value -= column.mean;
  column.deviation = norm(column.values) / std::sqrt(count);
  for (double& value : column.values) value = column.deviation > 0 ? value / column.deviation : 0;
  return column;
}

// It goes in rounds. Each fits all coordinates that no longer wait for a child, so threads can share it.
class Elimination {
 public:
  Elimination(std::vector<Position> draws, std::span<const int> order, const Couplings& couplings,
              size_t most_parents, const StepWork& work, int threads)
      : draws_(std::move(draws)),
        order_(order),
        couplings_(couplings),
        most_parents_(most_parents),
        work_(work),
        threads_(threads),
        places_(order.size()),
        children_(order.size(), 1.0),
        fill_(order.size()),
        waiting_(order.size()),
        levels_(order.size()),
        fitted_(order.size()) {
    for (int k = 0; k < std::ssize(order); ++k) places_[order[k]] = k;
    for (int k = 0; k < std::ssize(order); ++k) {
      columns_.push_back(standardised(column_of(draws_, &Position::point, k), k));
      for (const Term& term : couplings[k]) {
        ++children_[term.parent];
        waiting_[term.parent] += places_[term.parent] < places_[k] ? 1 : 0;
      }
    }
    sorted_children_ = children_;
    std::ranges::sort(sorted_children_);
  }

  TriangularMap run() {
    std::vector<int> round;
    std::ranges::copy_if(order_, std::back_inserter(round), [&](int child) { return waiting_[child] == 0; });
    while (!round.empty()) round = eliminate(round);
    std::vector<Conditional> conditionals;
    for (const int child : order_) {
      if (fitted_[child]) conditionals.push_back(std::move(*fitted_[child]));
    }
    return TriangularMap(std::move(conditionals));
  }

 private:
  // Gives the next round.
  std::vector<int> eliminate(const std::vector<int>& round) {
    const int threads = round.size() < kLeastSharedRound ? 1 : threads_;
    std::vector<std::vector<Term>> parents(round.size());
    for_each_in_parallel(round.size(), threads, [&](size_t k) {
      parents[k] = likeliest_parents(round[k]);
      fitted_[round[k]] = fit(round[k], parents[k], round.size());
    });
    for_each_in_parallel(draws_.size(), threads, [&](size_t n) { pass_back(round, draws_[n]); });
    std::vector<int> next;
    for (size_t k = 0; k < round.size(); ++k) {
      const int child = round[k];
      if (const std::optional<Conditional>& conditional = fitted_[child]) {
        couple(parents[k], *conditional);
        for (const Term& term : conditional->terms)
          levels_[term.parent] = std::max(levels_[term.parent], levels_[child] + 1);
      }
      const auto release = [&](int parent) {
        if (places_[parent] < places_[child] && --waiting_[parent] == 0) next.push_back(parent);
      };
      for (const Term& term : couplings_[child]) release(term.parent);
      for (const auto& [parent, strength] : std::exchange(fill_[child], {})) release(parent);
    }
    std::ranges::sort(next);
    return next;
  }

  std::optional<Conditional> fit(int child, const std::vector<Term>& parents, size_t fellows) const {
    if (columns_[child].deviation == 0) return std::nullopt;
    std::vector<Candidate> candidates;
    for (const Term& term : parents) {
      const bool deepens = levels_[child] >= levels_[term.parent];
      candidates.push_back(candidate(term.parent, deepens ? work_.level / static_cast<double>(fellows) : 0));
    }
    Vector slopes = column_of(draws_, &Position::gradient, child);
    std::optional<Conditional> plain = fit_conditional(columns_[child], slopes, candidates);
    if (work_.level > 0) return plain;  // a device's map has no softplus
    const double least_gain = kLeastSoftplusGain + (2 * share_of_step(child, kSoftplusWork, 0));
    const Conditional marginal{.coordinate = child,
                               .softplus = fit_softplus(columns_[child], draws_, least_gain)};
    if (!marginal.softplus) return plain;

    Vector values = column_of(draws_, &Position::point, child);
    for (size_t n = 0; n < values.size(); ++n) marginal.undo_softplus(values[n], slopes[n]);
    Conditional evened =
        fit_conditional(standardised(std::move(values), child), slopes, candidates).value_or(marginal);
    evened.softplus = marginal.softplus;
    // The skew may be its parents' doing, as a non-centred effect's is.
    const bool plain_serves =
        plain && squared_imbalance(*plain, draws_) < least_gain * squared_imbalance(evened, draws_);
    return plain_serves ? plain : evened;
  }

  void pass_back(const std::vector<int>& round, Position& draw) const {
    for (const int child : round) {
      const std::optional<Conditional>& conditional = fitted_[child];
      if (!conditional) continue;
      const Conditional::Local local = conditional->at(draw.point);
      double value = draw.point[child];
      double slope = draw.gradient[child];
      conditional->undo_softplus(value, slope);
      conditional->pass_back(local, value - local.mean, slope, 1, draw.gradient);
    }
  }

  // On a device, a long line of parents is cut into pieces that run side by side.
  std::vector<Term> likeliest_parents(int child) const {
    const bool takes_only_hubs =
        levels_[child] >= kLevelsAlwaysAllowed && work_.level * levels_[child] > kLevelShare * work_.plain;
    std::map<int, double> strengths = fill_[child];
    for (const Term& term : couplings_[child]) strengths[term.parent] += term.coefficient;
    std::vector<Term> parents;
    for (const auto& [parent, strength] : strengths) {
      if (places_[parent] < places_[child] && (!takes_only_hubs || children_[parent] >= kLeastChildrenOfHub))
        parents.push_back({parent, strength});
    }
    keep_strongest(parents, most_parents_);
    return parents;
  }

  // A chain gains only if all coordinates that have as many children are relieved, so it pays for them all.
  double share_of_step(int coordinate, double cycles, double level_work) const {
    const auto peers =
        sorted_children_.end() - std::ranges::lower_bound(sorted_children_, children_[coordinate] / 2);
    return (work_.of_loops(cycles * static_cast<double>(peers), 0) + level_work) / (2 * work_.plain);
  }

  // What a parent's children leave unexplained adds up in its slope.
  Candidate candidate(int parent, double level_work) const {
    const double children = children_[parent];
    const double scale_work = kNonlinearWork / (children >= kLeastFunnelChildren ? kFunnelWorth : 1);
    const auto share = [&](double cycles) { return share_of_step(parent, cycles, level_work); };
    return {.parent = &columns_[parent],
            .least_term_gain = (kTermTolerance / children) + share(kTermWork),
            .least_scale_gain = (kScaleTolerance / children) + share(scale_work)};
  }

  // A candidate that was left out may have been so only because a chosen parent stood in for it.
  void couple(const std::vector<Term>& candidates, const Conditional& conditional) {
    for (const Term& chosen : candidates) {
      if (std::ranges::count(conditional.terms, chosen.parent, &Term::parent) == 0) continue;
      for (const Term& other : candidates) {
        const auto [earlier, later] =
            std::ranges::minmax(chosen, other, {}, [&](const Term& t) { return places_[t.parent]; });
        if (earlier.parent == later.parent) continue;
        const auto [entry, is_new] = fill_[later.parent].try_emplace(earlier.parent);
        entry->second += std::min(later.coefficient, 1.0) * earlier.coefficient / 2;
        waiting_[earlier.parent] += is_new ? 1 : 0;
      }
    }
  }

  std::vector<Position> draws_;
  std::span<const int> order_;
  const Couplings& couplings_;
  size_t most_parents_;
  StepWork work_;
  int threads_;
  // For each coordinate.
  std::vector<int> places_;
  std::vector<Standardised> columns_;
  Vector children_;
  std::vector<std::map<int, double>> fill_;
  std::vector<int> waiting_;  // its entries among the couplings and the fill of those not yet fitted
  std::vector<int> levels_;   // below it
  std::vector<std::optional<Conditional>> fitted_;
  Vector sorted_children_;
};

struct Effort {
  size_t draws;
  size_t parents;
};

// The most that a fit can afford, if any.
std::optional<Effort> effort_within(double budget, const Couplings& couplings, size_t draws) {
  constexpr std::array<Effort, 6> kEfforts = {{{240, 40}, {160, 40}, {120, 40}, {80, 24}, {60, 12}, {40, 6}}};
  for (Effort effort : kEfforts) {
    effort.draws = std::min(effort.draws, draws);
    effort.parents = std::min(effort.parents,
                              static_cast<size_t>(kParentsForEachDraw * static_cast<double>(effort.draws)));
    double work = 0;
    for (const std::vector<Term>& terms : couplings) {
      const auto parents = static_cast<double>(std::min(terms.size(), effort.parents));
      const double for_draw = kChildWork + (parents * (kParentWork + (parents * kPairWork)));
      if (parents > 0)
        work += (for_draw * static_cast<double>(effort.draws)) + (kSweepWork * parents * parents * parents);
    }
    if (work <= budget) return effort;
  }
  return std::nullopt;
}

FisherMoments moments_of(const std::deque<Position>& draws, size_t dimension) {
  FisherMoments moments(dimension);
  for (const Position& draw : draws) moments.add(draw);
  return moments;
}

// The greatest imbalance that the slopes alone prove. A coordinate's deviation is at least one over that of
// its slope under the map, unless the map rescales it.
double hidden_imbalance(const FisherMoments& unmapped, const FisherMoments& mapped,
                        const TriangularMap& map) {
  Vector ratios = unmapped.spreads().slopes;
  const Vector left = mapped.spreads().slopes;
  for (size_t i = 0; i < ratios.size(); ++i) ratios[i] = left[i] > 0 ? ratios[i] / left[i] : 0;
  for (const Conditional& conditional : map.conditionals()) {
    if (!conditional.is_linear()) ratios[conditional.coordinate] = 0;
  }
  return std::ranges::max(ratios);
}

// A few scales among many conditionals are more likely chance.
bool undoes_funnel(const TriangularMap& map) {
  const auto linear = std::ranges::count_if(map.conditionals(), &Conditional::is_linear);
  return 10 * linear < 9 * std::ssize(map.conditionals());
}

std::shared_ptr<const std::vector<int>> natural_order(size_t dimension) {
  std::vector<int> order(dimension);
  std::iota(order.begin(), order.end(), 0);
  return std::make_shared<const std::vector<int>>(std::move(order));
}

}  // namespace

TriangularAdaptation::TriangularAdaptation(const ChainSettings& settings, size_t dimension)
    : order_(settings.parents_first ? settings.parents_first : natural_order(dimension)),
      warmup_(settings.warmup),
      threads_(settings.fitting_threads),
      chains_in_step_(std::max(settings.chains_on_device, 1)),
      work_(step_work(dimension, settings)) {}

CouplingProbe::Plan TriangularAdaptation::probe_plan(const std::deque<Position>& draws) const {
  return {*order_, probed_parents_, moments_of(draws, order_->size()).spreads()};
}

void TriangularAdaptation::take_couplings(Couplings couplings) {
  couplings_ = std::move(couplings);
  probed_parents_ = 0;
}

std::optional<TriangularMap> TriangularAdaptation::learn(int iteration, const Transition& transition,
                                                         const std::deque<Position>& draws,
                                                         const TriangularMap& map) {
  leapfrogs_ += (transition.leapfrogs - leapfrogs_) / 10;
  const auto is_due = [&] { return fits_ < kFitShares.size() && iteration >= kFitShares[fits_] * warmup_; };
  if (!is_due() || draws.size() < kLeastDraws) return std::nullopt;

  const FisherMoments present = moments_of(draws, order_->size());
  const double work = work_.plain;
  const double room = cost_of(map, present, false) / work;  // for a gain
  const double steps = leapfrogs_ * (warmup_ - iteration + settings::kDraws.preset);
  if (room > kLeastRoom && couplings_.empty() && order_->size() > 1) {
    const size_t all = order_->size() - 1;
    probed_parents_ = static_cast<double>(all) <= kProbeShare * steps ? all : std::min(all, kFewParents);
    return std::nullopt;
  }
  while (is_due()) ++fits_;
  if (!(room > kLeastRoom) || couplings_.empty()) return std::nullopt;
  const double share = kFitShare * std::min(room - 1, 2.0) / std::pow(kCutAfterFailure, failures_);
  return better_map(draws, map, present, kFreeWork + (share * steps * work * chains_in_step_));
}

double TriangularAdaptation::cost_of(const TriangularMap& map, const FisherMoments& moments,
                                     bool is_widened) const {
  return moments.difficulty(is_widened) * (work_.plain + map_work(map, work_, order_->size()));
}

std::optional<TriangularMap> TriangularAdaptation::better_map(const std::deque<Position>& draws,
                                                              const TriangularMap& map,
                                                              const FisherMoments& present, double budget) {
  const std::optional<Effort> effort = effort_within(budget, couplings_, draws.size());
  if (!effort) return std::nullopt;
  std::deque<Position> moved = draws;
  map.to_model(moved, threads_);
  std::vector<Position> chosen;
  for (size_t k = 1; k <= effort->draws; ++k) chosen.push_back(moved[(k * draws.size() / effort->draws) - 1]);
  TriangularMap fitted =
      Elimination(std::move(chosen), *order_, couplings_, effort->parents, work_, threads_).run();

  const FisherMoments unmapped = moments_of(moved, order_->size());
  fitted.to_sampler(moved, threads_);
  const FisherMoments mapped = moments_of(moved, order_->size());
  const bool is_widened = !undoes_funnel(fitted) && !undoes_funnel(map);
  double plain_cost = cost_of({}, unmapped, is_widened);
  // On a device a map's levels take a large gain, which the draws of a chain that has hardly moved cannot
  // show.
  if (work_.level > 0)
    plain_cost = std::max(plain_cost, work_.plain * hidden_imbalance(unmapped, mapped, fitted));
  const double cost = map.is_identity() ? plain_cost : cost_of(map, present, is_widened);
  const double fitted_cost = cost_of(fitted, mapped, is_widened);
  const bool has_failed =
      fits_ > kEarlyFits ? kLeastGain * fitted_cost >= plain_cost : fitted_cost > 2 * plain_cost;
  if (has_failed && map.is_identity() && unmapped.difficulty() < kDriftDifficulty) ++failures_;
  if (fits_ <= kEarlyFits && !(mapped.difficulty() < kMostEarlyDifficulty)) return std::nullopt;
  if (fitted_cost < kNewerMargin * cost && kLeastGain * fitted_cost < plain_cost) return fitted;
  if (plain_cost < cost) return TriangularMap();
  return std::nullopt;
}

void TriangularAdaptation::archive(const Archive& archive) {
  const size_t dimension = order_->size();
  archive.count("fits", fits_, kFitShares.size());
  archive.count("failures", failures_, kFitShares.size());
  archive.number("leapfrogs", leapfrogs_);
  archive.count("probed_parents", probed_parents_, static_cast<int64_t>(dimension));
  bool is_probed = !couplings_.empty();
  archive.flag("is_probed", is_probed);
  Vector entries;  // child, parent and strength
  for (size_t child = 0; child < couplings_.size(); ++child) {
    for (const Term& term : couplings_[child])
      entries.insert(entries.end(), {static_cast<double>(child), 1.0 * term.parent, term.coefficient});
  }
  archive.rows("couplings", entries, 3, dimension * kMostParents);
  if (!archive.restores() || !is_probed) return;
  couplings_.resize(dimension);
  const auto is_coordinate = [&](double value) {
    return value >= 0 && value < static_cast<double>(dimension);
  };
  for (auto entry = entries.begin(); entry != entries.end(); entry += 3) {
    if (is_coordinate(entry[0]) && is_coordinate(entry[1]) && entry[2] >= 0)
      couplings_[static_cast<size_t>(entry[0])].push_back({static_cast<int>(entry[1]), entry[2]});
  }
}

}  // namespace stanpede::inference
