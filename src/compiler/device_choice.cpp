#include "compiler/device_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/errors.hpp"

namespace stanpede::compiler {
namespace {

using targets::DeviceInfo;

// The factor by which a gradient's forecast may be out, either way.
constexpr double kDoubt = 4;
// The share of a fit that may go into trying a card that is expected to lose.
constexpr double kTrialShare = 0.1;

// An H200. What it cannot speed up, no card can.
DeviceInfo fastest_card() {
  return {.id = "cuda",
          .is_gpu = true,
          .units = 132,
          .float64_rate = 33.5e12,
          .bandwidth = 4.8e12,
          .float32_rate = 67e12};
}

struct Candidate {
  // A card refers to the CPU's candidate.
  Candidate(const Job& job, DeviceInfo device, const Candidate* cpu = nullptr)
      : info(std::move(device)), expected(forecast(job, info)), host(cpu) {}

  double fit() const { return fit_if_scaled(1); }
  double fit_at_best() const { return fit_if_scaled(1 / kDoubt); }
  double fit_at_worst() const { return fit_if_scaled(kDoubt); }

  // The forecast of what a card leaves to the host is just as wrong as the CPU's, so it adds no doubt.
  double fit_if_scaled(double factor) const {
    if (expected.is_timed) return expected.fit_seconds();
    const double own = (was_tried ? 1 : factor) * (expected.gradient_seconds - expected.host_seconds);
    const double on_host = host != nullptr ? host->correction * expected.host_seconds : 0;
    return expected.start_seconds + (kTypicalGradients * expected.mixed_share * (own + on_host));
  }

  void try_out(const Survey& survey) {
    if (std::exchange(was_tried, true)) return;
    if (const std::optional<double> seconds = survey.time(info)) {
      correction = *seconds / expected.gradient_seconds;
      expected.gradient_seconds = *seconds;
      expected.is_timed = true;
    }
  }

  // A card that is expected to lose gets a chance only where that costs little beside the fit.
  bool may_beat(const Candidate& cpu) const {
    return (expected.start_seconds < kTrialShare * cpu.fit() ? fit_at_best() : fit()) < cpu.fit();
  }

  std::string seconds() const { return fmt::format("{:.{}f} s", fit(), fit() < 10 ? 1 : 0); }

  DeviceInfo info;
  Forecast expected;
  const Candidate* host;
  double correction = 1;  // the trial's time, beside the forecast
  bool was_tried = false;
};

// The best first. A card that CUDA can use is no faster through OpenCL, whose drivers are slow to list.
std::vector<Candidate> usable_cards(const Job& job, const Candidate& cpu, const Survey& survey) {
  std::vector<Candidate> cards;
  for (const std::string_view family : {"cuda", "opencl"}) {
    for (const DeviceInfo& device : survey.list(family)) {
      if (device.usable && device.is_gpu && (device.has_float64 || job.allows_float32))
        cards.emplace_back(job, device, &cpu);
    }
    if (!cards.empty()) break;
  }
  std::ranges::sort(cards, {}, [](const Candidate& card) { return std::pair(card.fit(), card.info.id); });
  return cards;
}

Choice prefer(const Candidate& winner, const Candidate& loser) {
  return {winner.info.id,
          std::isinf(loser.fit())
              ? fmt::format("The model's matrices do not fit on {}.", loser.info.id)
              : fmt::format("A typical fit should take {} on {}, and {} on {}.", winner.seconds(),
                            winner.info.id, loser.seconds(), loser.info.id),
          {winner.expected, loser.expected}};
}

// The code that a trial compiles is wasted only if its device then loses.
Choice weigh(Candidate& cpu, Candidate& card, const Survey& survey) {
  if (cpu.fit_at_best() < card.fit()) cpu.try_out(survey);
  if (card.may_beat(cpu)) card.try_out(survey);
  if (cpu.fit_at_best() < card.fit()) cpu.try_out(survey);
  if (card.fit() >= cpu.fit()) return prefer(cpu, card);
  survey.take(card.info);
  return prefer(card, cpu);
}

// A card may be full, or kept for one process, whatever an earlier trial found.
Choice weigh_in_turn(Candidate& cpu, std::vector<Candidate> cards, const Survey& survey) {
  std::string refusal;
  for (Candidate& card : cards) {
    try {
      Choice choice = weigh(cpu, card, survey);
      choice.refusal = refusal;
      return choice;
    } catch (const DeviceError& error) {
      if (refusal.empty()) refusal = fmt::format("{} could be faster, but {}", card.info.id, error.what());
    }
  }
  const char* none = "A GPU could be faster, but none is usable: see 'stanpede devices'.";
  return {"cpu", refusal.empty() ? none : refusal, {cpu.expected}, refusal};
}

}  // namespace

Choice choose_device(Job job, const Survey& survey) {
  Candidate cpu(job, targets::list_devices("cpu").front());
  // A solver's steps may be a hundred times fewer than guessed. The CPU's time then tells every card's
  // forecast.
  if (job.demand.is_guesswork() && forecast(job, fastest_card()).start_seconds < cpu.fit_at_worst()) {
    cpu.try_out(survey);
    job.demand.scale_work(std::exchange(cpu.correction, 1));
  }
  const Candidate ideal(job, fastest_card(), &cpu);
  if (cpu.fit_at_best() <= ideal.fit() && ideal.fit() < cpu.fit_at_worst()) cpu.try_out(survey);
  if (!ideal.may_beat(cpu)) {
    return {"cpu",
            fmt::format("A typical fit should take {} on cpu. Even the fastest GPU would need {}.",
                        cpu.seconds(), ideal.seconds()),
            {cpu.expected}};
  }
  return weigh_in_turn(cpu, usable_cards(job, cpu, survey), survey);
}

}  // namespace stanpede::compiler
