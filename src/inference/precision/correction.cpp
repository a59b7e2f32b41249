#include "inference/precision/correction.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/hmc/vector_loops.hpp"
#include "support/archive.hpp"

namespace stanpede::inference {
namespace {

using Kind = Check::Kind;

// Beyond this error in the energy, a trajectory has blown up, whatever the precision.
constexpr double kBlownUpEnergy = 100;

// A barrier lowers log q by at least so much, at a point whose log density is within the reach of the draws'.
constexpr double kLeastBarrier = 1.5;
double reach_of_log_density(size_t dimension) { return 10 + (5 * std::sqrt(static_cast<double>(dimension))); }

// Its deviation, over the momentum.
double energy_error_of_step(const Chain& chain, Position other) {
  chain.map().to_sampler(other);
  add_multiple(-1, chain.position().gradient, other.gradient);
  Vector force(other.gradient.size());
  chain.metric().whiten(other.gradient, force);
  return std::min(chain.step_size(), 1.0) * std::sqrt(dot_product(force, force));
}

}  // namespace

Correction::Correction(const ChainSettings& settings, size_t dimension, PrecisionWatch watch)
    : seed_(settings.seed),
      warmup_(settings.warmup),
      saves_warmup_(settings.saves_warmup),
      watch_(watch),
      exact_(dimension) {}

bool Correction::advance(Chain& chain, const Evaluation& evaluation, std::span<const double> point) {
  const bool stands_in = std::exchange(stands_in_, false);
  if (std::exchange(retakes_, false)) {
    chain.retake_on_host();
    return false;
  }
  const bool ends = chain.advance(evaluation);
  const double error = chain.energy_error();
  if (stands_in) {
    has_overflowed_ = has_overflowed_ || error < kBlownUpEnergy;
  } else if (error > kStrayEnergy && std::isfinite(error)) {
    note_stray(point, evaluation.log_density);
  }
  return ends;
}

Evaluation Correction::stand_in(Position exact) {
  stands_in_ = true;
  stand_in_gradient_ = std::move(exact.gradient);
  return {exact.log_density - usual_offset_, stand_in_gradient_};
}

void Correction::note_stray(std::span<const double> point, double log_density) {
  if (!wants_stray()) return;
  stray_.point.assign(point.begin(), point.end());
  stray_.log_density = log_density;
}

std::optional<Check> Correction::take(const Chain& chain, const Draw& draw) {
  Check check{.kind = Kind::Kept, .iteration = chain.iterations() - 1, .draw = draw};
  check.has_overflowed = std::exchange(has_overflowed_, false);
  if (draw.in_warmup) {
    if (is_mixed()) watch_.count_overflow(check.has_overflowed);
    const bool is_due = watch_.count(check.iteration, draw.transition.leapfrogs);
    if (!is_due && !(is_mixed() && saves_warmup_)) return std::nullopt;
    check.kind = !is_due ? Kind::Record : is_mixed() ? Kind::Warmup : Kind::Trial;
  } else {
    check.own = chain.position();
  }
  check.other.point = chain.draw();
  check.momentum = chain.momentum();
  if (check.kind == Kind::Record) return check;
  check.stray = std::exchange(stray_, Position(0));
  check.stray_log_density = check.stray.log_density;
  return check;
}

Comparison Correction::compare(const Chain& chain, const Check& check, double offset) const {
  const bool is_first = std::isnan(offset_);
  Comparison comparison{.iteration = check.iteration,
                        .has_moved = !is_first && check.other.point != exact_.point,
                        .change = offset - (is_first ? offset : offset_)};
  if (check.holds_up()) {
    comparison.aimed_rejection = chain.aimed_rejection();
    if (std::isfinite(offset)) comparison.energy_error = energy_error_of_step(chain, check.other);
  }
  if (!check.stray.point.empty()) {
    const double exact = check.stray.log_density;
    comparison.shows_barrier = exact - check.stray_log_density - offset_ > kLeastBarrier &&
                               exact > exact_.log_density - reach_of_log_density(exact_.point.size());
  }
  return comparison;
}

bool Correction::accepts(const Chain& chain, const Check& check, double offset) const {
  RandomStream random(seed_, kForCorrections, static_cast<uint32_t>(chain.id()), check.iteration);
  return std::isfinite(offset) && std::log(random.uniform()) < offset - offset_;
}

Correction::Verdict Correction::judge(const Chain& chain, Check& check) {
  const bool is_trial = check.kind == Kind::Trial;
  const double excess = check.other.log_density - check.draw.transition.log_density;
  const double offset = is_trial ? -excess : excess;
  if (check.kind == Kind::Kept) watch_.count_overflow(check.has_overflowed);
  if (check.iteration >= last_iteration_) {
    watch_.end(PrecisionWatch::Cause::OtherChain, check.iteration);
  } else {
    watch_.judge(compare(chain, check, offset));
  }
  judged_ = check.iteration + 1;

  if (check.kind == Kind::Kept) {
    if (!is_mixed()) return Verdict::GoBack;
    if (!accepts(chain, check, offset)) {
      ++refusals_;
      return Verdict::Refuse;
    }
    start_ = std::move(check.own);
  } else if (!chain.in_warmup()) {
    start_ = chain.position();
  }
  if (is_trial) {
    exact_ = chain.in_model();
  } else if (std::isfinite(offset)) {
    exact_ = std::move(check.other);
  }
  offset_ = std::isfinite(offset) ? offset : NAN;
  if (check.holds_up() && std::isfinite(offset)) usual_offset_ = offset;
  if (is_trial) return is_mixed() ? Verdict::GoMixed : Verdict::GoOn;
  return is_mixed() ? Verdict::GoOn : Verdict::GoBack;
}

void Correction::forget_transition() {
  stray_ = Position(0);
  has_overflowed_ = false;
}

// A stray of the transition under way may be saved too. The restored chain meets the same one first.
void Correction::archive(const Archive& archive, Chain& chain) {
  if (archive.restores() ? !archive.has("stage") : watch_.cause() == PrecisionWatch::Cause::NotAsked) {
    if (archive.restores()) *this = {};
    return;
  }
  watch_.archive(archive);
  archive.count("refusals", refusals_);
  if (!is_active()) return;
  const size_t dimension = chain.position().point.size();
  if (archive.restores()) exact_ = Position(dimension);
  exact_.gradient.resize(dimension);
  exact_.archive(archive.group("exact"));
  archive.number("offset", offset_);
  archive.number("usual_offset", usual_offset_);
  if (chain.in_warmup()) {
    archive.rows("stray", stray_.point, dimension, 1);
    archive.number("stray_log_density", stray_.log_density);
    return;
  }
  if (archive.restores()) start_ = Position(dimension);
  start_.archive(archive.group("start"));
  archive.count("judged", judged_, chain.iterations());
  if (archive.restores()) chain.restart(judged_ = std::max(judged_, warmup_), start_);
}

}  // namespace stanpede::inference
