#include "fitting/run/precision.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/deep_stack.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"
#include "targets/device.hpp"

namespace stanpede::fitting {
namespace {

using inference::PrecisionWatch;
using Cause = PrecisionWatch::Cause;

// The steps of a transition: typically, and where a large data set makes the posterior nearly normal.
constexpr double kTypicalSteps = 15;
constexpr double kFewSteps = 4;

constexpr double kLeastGain = 1.15;
// Below this, a gradient's time is mostly overheads that no forecast sees.
constexpr double kLeastGradientSeconds = 5e-6;
constexpr double kHertz = 3e9;

// Float32 may prove too coarse, and its compile wasted. So the trial begins at once only if that takes at
// most this share of a short fit, and else when the gradients so far have taken this multiple of it.
constexpr double kMostStartShare = 0.2;
constexpr double kPatience = 2;

const Density* try_compile(const model::Model& model, compiler::Variant variant) try {
  const Density* density = nullptr;
  run_on_deep_stack([&] { density = &model.density({.variant = variant}); });
  return density;
} catch (const DeviceError&) {
  return nullptr;
}

std::string clause_for(const PrecisionWatch& watch) {
  switch (watch.cause()) {
    case Cause::NotAsked: return "the run began in float64";
    case Cause::NotRepaid: return "the fit takes too few gradients to repay compiling one in float32";
    case Cause::ShortWarmup: return "warm-up is too short to try float32";
    case Cause::Unavailable: return "the device could not take a gradient in float32 too";
    case Cause::Coarse:
      return fmt::format("float32 is too coarse for this model, with errors of about {:.2g}", watch.error());
    case Cause::Overflows: return "float32 overflows or fails a check too often";
    case Cause::Barrier: return "float32 is far off in a part of the posterior";
    case Cause::OtherChain: return "another chain in its batch did";
  }
  return {};
}

}  // namespace

std::string_view precision_name(Precision precision) {
  return settings::kPrecision.names[static_cast<size_t>(precision)];
}

Precision precision_named(std::string_view name, std::string_view source) {
  const auto found = std::ranges::find(settings::kPrecision.names, name);
  if (found == settings::kPrecision.names.end())
    throw UsageError(fmt::format("{} is '{}'. Set it to auto, float64 or mixed.", source, name));
  return static_cast<Precision>(found - settings::kPrecision.names.begin());
}

PrecisionPlan plan_precision(const compiler::PrecisionForecast& forecast, const PrecisionJob& job) {
  if (job.wanted == Precision::Float64) return {.reason = "Float64 was asked for."};
  if (!forecast.has_float32)
    return {.reason = fmt::format("There is no gradient in float32, since {}.", forecast.obstacle)};

  // The time for a step of all chains. On the host they run side by side, and each moves its own vectors.
  const double share = job.is_on_host ? 1.0 / job.chains : 1;
  const double moving = job.is_on_host ? inference::step_work(job.dimension, {}).plain / kHertz : 0;
  const double exact = (share * forecast.gradient_seconds) + moving;
  const double rough = (share * forecast.float32_seconds) + moving;
  const double draws = std::min(settings::kDraws.preset, 2 * job.warmup);
  const bool compiles_value =
      draws * share * (forecast.gradient_seconds - forecast.value_seconds) > forecast.value_start_seconds;
  const double check = share * (compiles_value ? forecast.value_seconds : forecast.gradient_seconds);

  PrecisionPlan plan{.tries_mixed = true,
                     .gain = exact / (rough + (check / kTypicalSteps)),
                     .compiles_value = compiles_value};
  if (job.wanted == Precision::Mixed) {
    plan.reason = "Mixed precision was asked for.";
    return plan;
  }
  if (plan.gain < kLeastGain || share * forecast.gradient_seconds < kLeastGradientSeconds)
    return {.reason = "Float32 would save this model too little time.", .gain = plan.gain};
  plan.reason = fmt::format("Mixed precision should make a transition {:.1f} times as fast.", plan.gain);
  const double short_fit = (job.warmup + draws) * kFewSteps * exact;
  if (forecast.float32_start_seconds > kMostStartShare * short_fit)
    plan.gradients_before_trial = std::llround(kPatience * forecast.float32_start_seconds / exact);
  return plan;
}

PrecisionPlan plan_precision(const model::Model& model, Precision wanted, int chains, int warmup) {
  if (wanted == Precision::Float64) return plan_precision({}, {.wanted = wanted});
  if (model.dimension() == 0) return {.reason = "The model has no parameters."};
  // Nothing else would run on such a device.
  if (!model.device().has_float64) wanted = Precision::Mixed;
  PrecisionPlan plan = plan_precision(model.precision_forecast(), {.wanted = wanted,
                                                                   .chains = chains,
                                                                   .dimension = model.dimension(),
                                                                   .warmup = warmup,
                                                                   .is_on_host = model.device().id == "cpu"});
  if (plan.tries_mixed && !model.device().has_float64)
    plan.reason = "The device has no float64, so the host gives the values in float64.";
  return plan;
}

inference::MixedPrecision mixed_precision_of(const model::Model& model, const PrecisionPlan& plan) {
  inference::MixedPrecision mixed{.prefers_one_batch = model.device().id != "cpu",
                                  .gradients_before_trial = plan.gradients_before_trial};
  mixed.float32 = [&model] {
    return model.precision_forecast().has_float32 ? try_compile(model, compiler::Variant::Float32Gradient)
                                                  : nullptr;
  };
  if (plan.compiles_value) mixed.value = [&model] { return try_compile(model, compiler::Variant::Value); };
  return mixed;
}

std::string PrecisionUsed::note() const {
  return was_tried ? fmt::format("Precision: {}. {}\n", record.name, record.reason) : "";
}

PrecisionUsed precision_used(const inference::Sampler& sampler, const inference::ChainSettings& settings,
                             int chains, const PrecisionPlan& plan) {
  PrecisionUsed used;
  int mixed = 0;
  int64_t proposals = 0;
  int64_t refusals = 0;
  const PrecisionWatch* telling = nullptr;  // of the chains in float64, the one whose cause says the most
  for (int chain = 0; chain < chains; ++chain) {
    const inference::Correction& correction = sampler.correction(chain);
    const PrecisionWatch& watch = correction.watch();
    const int draws =
        (correction.is_mixed() ? sampler.iterations(chain) : watch.ended_at()) - settings.warmup;
    used.was_tried = used.was_tried || watch.cause() > Cause::NotRepaid;
    proposals += std::max(draws, 0);
    refusals += correction.refusals();
    if (correction.is_mixed()) {
      ++mixed;
    } else if (telling == nullptr || telling->cause() == Cause::OtherChain) {
      telling = &watch;
    }
  }
  used.record.name = precision_name(proposals > 0 ? Precision::Mixed : Precision::Float64);
  if (telling != nullptr && telling->cause() == Cause::NotAsked && !plan.tries_mixed) {
    used.record.reason = plan.reason;
  } else if (proposals == 0 && telling != nullptr) {
    used.record.reason = fmt::format("The draws are from float64, since {}.", clause_for(*telling));
  } else {
    used.record.reason =
        fmt::format("Trajectories ran in float32, and float64 made the draws exact by refusing {} of {}.",
                    refusals, count_of(proposals, "proposal"));
    if (telling != nullptr) {
      used.record.reason += fmt::format(" {} of {} ended in float64, since {}.", chains - mixed,
                                        count_of(chains, "chain"), clause_for(*telling));
    }
  }
  return used;
}

}  // namespace stanpede::fitting
