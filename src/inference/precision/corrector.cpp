#include "inference/precision/corrector.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "inference/precision/threaded_batch.hpp"
#include "support/errors.hpp"

namespace stanpede::inference {

using Kind = Check::Kind;
using Verdict = Correction::Verdict;

// The checks have batches of their own, which need not take as much memory as those of a thousand chains.
constexpr int kMostSlots = 128;

Corrector::Corrector(const Density& exact, const MixedPrecision& mixed, const ChainSettings& settings,
                     int slots, int threads, DrawQueue& draws)
    : exact_(exact),
      mixed_(mixed),
      settings_(settings),
      slots_(std::min(slots, kMostSlots)),
      threads_(threads),
      draws_(draws) {}

void Corrector::evaluate_exactly(std::span<Position* const> positions) {
  if (!positions.empty()) evaluate(exact_batch(), positions, /*wants_gradients=*/true);
}

void Corrector::take(Chain& chain, Correction& correction, const Draw& draw) {
  if (draw.in_warmup && settings_.saves_warmup && !correction.is_mixed()) draws_.push(draw);
  std::optional<Check> check = correction.take(chain, draw);
  if (!check) return;
  if (check->holds_up()) correction.is_midway = true;
  const std::scoped_lock lock(mutex_);
  if (check->holds_up() || chain.finished()) is_urgent_ = true;
  entries_.push_back({&chain, &correction, std::move(*check)});
  waiting_ = entries_.size();
}

bool Corrector::check(const std::function<void()>& pause) {
  std::deque<Entry> entries;
  {
    const std::scoped_lock lock(mutex_);
    const auto count = std::min<ptrdiff_t>(std::ssize(entries_), is_urgent_ ? INT_MAX : slots_);
    std::move(entries_.begin(), entries_.begin() + count, std::back_inserter(entries));
    entries_.erase(entries_.begin(), entries_.begin() + count);
    waiting_ = entries_.size();
    is_urgent_ = false;
  }
  answer(entries);
  bool has_restarted = false;
  while (!entries.empty()) {
    Entry entry = std::move(entries.front());
    entries.pop_front();
    if (entry.check.kind == Kind::Record) {
      hand_on(entry.check, entry.check.other,
              entry.check.other.log_density - entry.check.draw.transition.log_density);
      continue;
    }
    entry.correction->is_midway = true;
    if (const Verdict verdict = judge(entry); verdict != Verdict::GoOn) {
      pause();
      const auto is_undone = [&](const Entry& later) { return later.chain == entry.chain; };
      std::erase_if(entries, is_undone);
      std::erase_if(entries_, is_undone);
      waiting_ = entries_.size();
      restart(entry, verdict);
      has_restarted = true;
    }
    entry.correction->is_midway = false;
  }
  return has_restarted;
}

void Corrector::check_all() {
  is_urgent_ = true;
  check([] {});
}

void Corrector::give_up(Chain& chain, Correction& correction) {
  correction.is_midway = true;
  if (correction.is_mixed()) go_back(chain, correction, chain.iterations());
  correction.give_up(chain.iterations());
  correction.is_midway = false;
}

DensityBatch& Corrector::exact_batch() {
  if (!exact_batch_) exact_batch_ = open_threaded(exact_, slots_, threads_);
  return *exact_batch_;
}

std::unique_ptr<DensityBatch> Corrector::try_open(const std::function<const Density*()>& density) try {
  const Density* const made = density ? density() : nullptr;
  if (made == nullptr) return nullptr;
  exact_batch();  // without which the other is of no use
  return open_threaded(*made, slots_, threads_);
} catch (const DeviceError&) {
  return nullptr;
}

void Corrector::evaluate(DensityBatch& batch, std::span<Position* const> positions,
                         bool wants_gradients) const {
  while (!positions.empty()) {
    const int count = static_cast<int>(std::min<size_t>(positions.size(), slots_));
    for (int slot = 0; slot < count; ++slot)
      std::ranges::copy(positions[slot]->point, batch.point(slot).begin());
    batch.evaluate(count);
    for (int slot = 0; slot < count; ++slot) {
      positions[slot]->log_density = batch.log_density(slot);
      if (wants_gradients)
        positions[slot]->gradient.assign(batch.gradient(slot).begin(), batch.gradient(slot).end());
    }
    positions = positions.subspan(count);
  }
}

// The program that answers depends on the kind alone, since two programs may differ in their last digit.
void Corrector::answer(std::deque<Entry>& entries) {
  std::vector<Position*> trials;
  std::vector<Position*> gradients;
  std::vector<Position*> values;
  for (Entry& entry : entries) {
    Check& check = entry.check;
    const bool needs_gradient = check.kind != Kind::Kept || settings_.keeps_momentum;
    std::vector<Position*>& positions = check.kind == Kind::Trial ? trials
                                        : needs_gradient          ? gradients
                                                                  : values;
    positions.push_back(&check.other);
    if (!check.stray.point.empty()) positions.push_back(&check.stray);
  }
  if (!trials.empty() && !float32_batch_) float32_batch_ = try_open(mixed_.float32);
  if (!trials.empty() && *float32_batch_) evaluate(**float32_batch_, trials, /*wants_gradients=*/true);
  evaluate_exactly(gradients);
  if (values.empty()) return;
  if (!value_batch_) value_batch_ = try_open(mixed_.value);
  evaluate(*value_batch_ ? **value_batch_ : exact_batch(), values, /*wants_gradients=*/false);
}

Verdict Corrector::judge(Entry& entry) {
  auto& [chain, correction, check] = entry;
  if (check.kind == Kind::Trial && !*float32_batch_) {
    correction->give_up(check.iteration);
    return Verdict::GoOn;
  }
  const Verdict verdict = correction->judge(*chain, check);
  const bool is_handed_on = check.kind == Kind::Kept ? verdict != Verdict::GoBack
                                                     : check.kind == Kind::Warmup && settings_.saves_warmup;
  if (is_handed_on) hand_on(check, correction->exact(), correction->offset());
  return verdict;
}

void Corrector::restart(Entry& entry, Verdict verdict) {
  auto& [chain, correction, check] = entry;
  correction->forget_transition();
  if (verdict == Verdict::Refuse) return chain->restart(check.iteration + 1, correction->start());
  if (verdict == Verdict::GoBack)
    return go_back(*chain, *correction, check.kind == Kind::Kept ? check.iteration : check.iteration + 1);
  chain->map().to_sampler(check.other);
  check.other.point = chain->position().point;
  chain->restart(check.iteration + 1, std::move(check.other));
}

void Corrector::go_back(Chain& chain, const Correction& correction, int iteration) {
  Position position = correction.exact();
  evaluate_exactly(std::array{&position});
  chain.map().to_sampler(position);
  chain.restart(iteration, std::move(position));
}

void Corrector::hand_on(const Check& check, const Position& exact, double offset) {
  Draw draw = check.draw;
  draw.point = exact.point;
  draw.momentum = check.momentum;
  draw.gradient = std::span(exact.gradient).first(check.momentum.size());
  draw.transition.log_density = exact.log_density;
  draw.transition.energy -= offset;
  draws_.push(draw);
}

}  // namespace stanpede::inference
