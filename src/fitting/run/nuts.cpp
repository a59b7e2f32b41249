#include "fitting/run/nuts.hpp"

#include <fmt/core.h>

#include <array>
#include <exception>
#include <utility>

#include "density/leapfrog.hpp"
#include "fitting/output/recorder.hpp"
#include "fitting/run/parents_first.hpp"
#include "fitting/run/until_ess.hpp"
#include "fitting/summary/dropped_parameters.hpp"
#include "fitting/summary/transition_tally.hpp"
#include "platform/interrupt.hpp"
#include "support/arithmetic.hpp"
#include "support/errors.hpp"
#include "targets/device.hpp"

namespace stanpede::fitting {
namespace {

using inference::Engine;

// A checkpoint at any other stage holds no chain yet, so the run starts from the beginning.
constexpr const char* kChainsStage = "chains";

// For the weighing of a metric: a GPU's speed beside a core's, and the
// cycles of a round trip to it.
constexpr double kDeviceSpeed = 300;
constexpr double kRoundTripWork = 60'000;

std::vector<std::string> sampler_columns(Engine engine) {
  if (engine == Engine::Fixed) return {"lp__", "accept_stat__"};
  if (engine == Engine::StaticHmc) return {"lp__", "accept_stat__", "stepsize__", "int_time__", "energy__"};
  return {"lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"};
}

// For those columns, and then zeros.
std::array<double, 7> sampler_values(const inference::ChainSettings& chain, const inference::Transition& t) {
  if (chain.engine == Engine::StaticHmc)
    return {t.log_density, t.acceptance, t.step_size, chain.integration_time, t.energy};
  return {t.log_density,           t.acceptance, t.step_size, 1.0 * t.depth, 1.0 * t.leapfrogs,
          t.divergent ? 1.0 : 0.0, t.energy};
}

int thinned(int iterations, int thin) { return static_cast<int>(divide_up(iterations, thin)); }

int depth_limit(const inference::ChainSettings& chain) {
  return chain.engine == Engine::Nuts ? chain.max_depth : 0;
}

Layout layout_of(const NutsSettings& settings, const Starts& starts) {
  const inference::ChainSettings& chain = settings.chain;
  return {.columns = sampler_columns(chain.engine),
          .chains = settings.chains,
          .first_id = chain.first_id,
          .warmup_rows = chain.saves_warmup ? thinned(chain.warmup, settings.thin) : 0,
          .draws = thinned(chain.draws, settings.thin),
          .start_groups = starts.groups(settings.chains),
          .max_depth = depth_limit(chain)};
}

class NutsRun {
 public:
  NutsRun(const model::Model& model, const NutsSettings& settings, const Starts& starts, Sink& sink,
          Continuity continuity)
      : model_(model),
        settings_(settings),
        sink_(sink),
        continuity_(std::move(continuity)),
        precision_(plan_precision(
            model, settings.chain.engine == Engine::Fixed ? Precision::Float64 : settings.precision,
            settings.chains, settings.chain.warmup)),
        own_columns_(sampler_columns(settings.chain.engine).size()),
        tallies_(settings.thin > 1 && settings.chain.engine != Engine::Fixed ? settings.chains : 0),
        dropped_(model, settings.keep, settings.chains) {
    const inference::ChainSettings& chain = settings.chain;
    if (earlier_stage() == kChainsStage) {
      restore_chains();
    } else {
      make_sampler(starts.find(model, chain.seed, settings.chains, chain.first_id));
    }
    recorder_.emplace(model, chain.seed, layout_of(settings, starts), sink, settings.keep);
  }

  Outcome run(const Monitor& monitor) {
    std::exception_ptr failure;
    try {
      run_chains(monitor);
      continuity_.wait();
    } catch (...) {
      failure = std::current_exception();
    }
    PrecisionUsed precision = precision_used(*sampler_, settings_.chain, settings_.chains, precision_);
    try {
      sink_.take_precision(precision.record);
      for (int chain = 0; chain < std::ssize(tallies_); ++chain)
        sink_.take_transitions(chain, tallies_[chain].counts());
      sink_.finish(timings());
    } catch (const InputError&) {
      if (!failure) throw;
    }
    std::vector<Warning> warnings = rejection_warnings(rejected_points(), rejected_outputs());
    if (std::optional<Warning> unmixed = dropped_.warning()) warnings.push_back(std::move(*unmixed));
    if (continuity_.take_warnings) continuity_.take_warnings(warnings);
    if (failure) std::rethrow_exception(failure);
    return {stopped_, std::move(warnings), warmup_rejection(), settings_.chain.draws, std::move(precision)};
  }

  // For the next round to go on from.
  Archive state() {
    const Archive archive = Archive::to_save();
    archive_chains(archive);
    return Archive::to_restore(archive.take_bytes(), "the last round");
  }

 private:
  void run_chains(const Monitor& monitor) {
    const Monitor keep_going = [&](const inference::Progress& progress) {
      stopped_ = stopped_ || !monitor(progress);
      return !stopped_;
    };
    continuity_.earlier.reset();
    const auto save = [this](const inference::StateSaver&) {
      continuity_.checkpoints.save(std::bind_front(&NutsRun::archive_chains, this));
    };
    sampler_->run(settings_.threads, {.take_draw = std::bind_front(&NutsRun::take_draw, this),
                                      .keep_going = keep_going,
                                      .checkpoints = {continuity_.checkpoints.is_due, save}});
    if (stopped_) return;
    for (int chain = 0; chain < settings_.chains && settings_.chain.draws == 0; ++chain)
      end_warmup(chain, sampler_->chain(chain).step_size(), sampler_->chain(chain).metric());
    save({});
  }

  void make_sampler(std::vector<inference::Position> starts) {
    inference::ChainSettings chain = settings_.chain;
    chain.fitting_threads = std::max(1, settings_.threads / settings_.chains);
    // A resumed chain keeps its precision, whatever the plan for this device.
    const bool may_mix = precision_.tries_mixed ||
                         (earlier_stage() == kChainsStage && settings_.precision != Precision::Float64);
    sampler_.emplace(model_.density(), chain, std::move(starts), settings_.inverse_metrics,
                     may_mix ? mixed_precision_of(model_, precision_) : inference::MixedPrecision());
  }

  // Empty if no checkpoint has any state.
  std::string earlier_stage() const {
    std::string stage;
    if (continuity_.earlier && continuity_.earlier->has("stage")) continuity_.earlier->text("stage", stage);
    return stage;
  }

  int draws_of(int chain) const { return std::max(sampler_->iterations(chain) - settings_.chain.warmup, 0); }

  void archive_chains(const Archive& archive) {
    std::string stage = kChainsStage;
    archive.text("stage", stage);
    int most_draws = 0;
    for (int chain = 0; chain < settings_.chains; ++chain) most_draws = std::max(most_draws, draws_of(chain));
    archive.count("most_draws", most_draws);
    if (most_draws > settings_.chain.draws) {
      throw InputError(
          fmt::format("the run cannot be resumed for {} draws, since a chain has {} already\nAsk "
                      "for at least as many.",
                      settings_.chain.draws, most_draws));
    }
    if (!archive.restores()) {
      int round_draws = settings_.until_ess > 0 ? settings_.chain.draws : most_draws;
      archive.count("round_draws", round_draws);
    }
    sampler_->archive(archive);
    for (size_t chain = 0; chain < tallies_.size(); ++chain)
      tallies_[chain].archive(archive.group("tally", chain));
    dropped_.archive(archive.group("dropped"));
    Rejections outputs = archive.restores() ? Rejections() : rejected_outputs();
    archive.count("rejected_outputs", outputs.count, inference::kMostGradients);
    archive.text("first_rejected_output", outputs.first);
    if (archive.restores()) earlier_rejected_outputs_ = outputs;
  }

  void restore_chains() {
    make_sampler(std::vector(settings_.chains, inference::Position(model_.density().dimension())));
    archive_chains(*continuity_.earlier);
    std::vector<EarlierChain> chains;
    for (int index = 0; index < settings_.chains; ++index) {
      const inference::Chain& chain = sampler_->chain(index);
      chains.push_back(
          {thinned(draws_of(index), settings_.thin), adaptation(chain.step_size(), chain.metric())});
      if (!tallies_.empty()) chains.back().counts = tallies_[index].counts();
    }
    continuity_.go_on_from(std::move(chains));
  }

  std::optional<Adaptation> adaptation(double step_size, const inference::Metric& metric) const {
    if (settings_.chain.engine == Engine::Fixed) return std::nullopt;
    return Adaptation{step_size, metric.inverse, settings_.chain.metric == inference::MetricKind::Dense};
  }

  void end_warmup(int chain, double step_size, const inference::Metric& metric) {
    if (const std::optional<Adaptation> adapted = adaptation(step_size, metric))
      sink_.take_adaptation(chain, *adapted);
  }

  void take_draw(const inference::Draw& draw) {
    if (draw.index == 0 && !draw.in_warmup) end_warmup(draw.chain, draw.step_size, *draw.metric);
    if (!tallies_.empty() && !draw.in_warmup)
      tallies_[draw.chain].take(draw.transition, depth_limit(settings_.chain));
    if (!draw.in_warmup) dropped_.take(draw.chain, draw.point);
    if (draw.index % settings_.thin != 0) return;
    const auto values = sampler_values(settings_.chain, draw.transition);
    recorder_->record({.chain = draw.chain,
                       .warmup = draw.in_warmup,
                       .values = std::span(values).first(own_columns_),
                       .point = draw.point,
                       .momentum = draw.momentum,
                       .gradient = draw.gradient},
                      draw.in_warmup ? -1 - draw.index : draw.index);
  }

  std::vector<Timing> timings() const {
    std::vector<Timing> timings(settings_.chains);
    for (int chain = 0; chain < settings_.chains; ++chain) {
      timings[chain] = {sampler_->report(chain).warmup_seconds, sampler_->report(chain).sampling_seconds};
    }
    return timings;
  }

  // Warm-up's wild steps meet rejections in sound models too, so only later ones count.
  Rejections rejected_points() const {
    Rejections rejections;
    for (int chain = 0; chain < settings_.chains; ++chain) {
      const inference::ChainReport& report = sampler_->report(chain);
      if (rejections.count == 0 && report.rejections > 0) {
        rejections.first = model_.density().explain_rejection(report.first_rejected_point);
      }
      rejections.count += report.rejections;
    }
    return rejections;
  }

  Rejections rejected_outputs() const {
    const Rejections& earlier = earlier_rejected_outputs_;
    const Rejections& later = recorder_->rejections();
    return {earlier.count + later.count, earlier.count > 0 ? earlier.first : later.first};
  }

  std::string warmup_rejection() const {
    for (int chain = 0; chain < settings_.chains && settings_.explains_warmup_rejection; ++chain) {
      const inference::Vector& point = sampler_->report(chain).first_rejected_point_in_warmup;
      if (!point.empty()) return model_.density().explain_rejection(point);
    }
    return {};
  }

  const model::Model& model_;
  const NutsSettings& settings_;
  Sink& sink_;
  Continuity continuity_;
  PrecisionPlan precision_;
  size_t own_columns_;
  std::vector<TransitionTally> tallies_;  // for each chain, if they are thinned
  DroppedParameters dropped_;
  bool stopped_ = false;
  std::optional<inference::Sampler> sampler_;
  std::optional<Recorder> recorder_;  // it begins the sink, so it comes last
  Rejections earlier_rejected_outputs_;
};

}  // namespace

NutsSettings with_defaults(const model::Model& model, NutsSettings settings,
                           std::optional<inference::Adaptation> adaptation, std::optional<int> warmup) {
  inference::ChainSettings& chain = settings.chain;
  if (model.density().dimension() == 0) chain.engine = Engine::Fixed;
  chain.gradient_work = model.gradient_work();
  if (model.device().id != "cpu") {
    chain.gradient_work = chain.gradient_work / kDeviceSpeed + kRoundTripWork / settings.chains;
    if (is_worth_keeping_on_device(settings.chains, model.dimension()))
      chain.chains_on_device = settings.chains;
  }
  inference::set_adaptation(
      adaptation.value_or(inference::default_adaptation(model.dimension(), settings.chains)), chain);
  if (chain.adaptation == inference::Adaptation::Triangular)
    chain.parents_first = std::make_shared<const std::vector<int>>(parents_first(model));
  chain.warmup = chain.engine == Engine::Fixed ? 0 : warmup.value_or(chain.warmup);
  return settings;
}

Outcome run_nuts(const model::Model& model, const NutsSettings& settings, const Starts& starts, Sink& sink,
                 const Monitor& monitor, Continuity continuity) {
  std::optional<Archive> earlier = std::exchange(continuity.earlier, std::nullopt);
  for (NutsSettings round = settings;;) {
    Continuity own = continuity;
    own.earlier = std::exchange(earlier, std::nullopt);
    NutsRun run(model, round, starts, sink, std::move(own));
    Outcome outcome = run.run(monitor);
    if (outcome.stopped || settings.until_ess == 0) return outcome;
    NextRound next;
    try {
      io::ChainReaders chains = sink.read_back();
      ensure(!chains.empty(), "this sink cannot read its draws back");
      next = plan_next_round(summarize_fit(std::move(chains), round.threads), outcome.draws, round.until_ess);
    } catch (const Interrupted&) {
      outcome.stopped = true;
    }
    if (next.shortfall) outcome.warnings.push_back(std::move(*next.shortfall));
    if (!next.iterations) return outcome;
    earlier = run.state();
    round.chain.draws = *next.iterations;
    sink.extend(round.chain.draws);
  }
}

io::Setting describe_nuts(const model::Model& model, const NutsSettings& settings) {
  using io::Setting;
  const inference::ChainSettings& chain = settings.chain;
  const auto plan = chain.plan.fitted_to(chain.warmup);
  Setting adapt = Setting::group("adapt", {{"engaged", false}});
  Setting algorithm = Setting::choice("algorithm", "fixed_param");
  if (chain.engine != Engine::Fixed && model.density().dimension() > 0) {
    adapt.members = {
        {"engaged", chain.warmup > 0 && chain.adaptation != inference::Adaptation::None},
        {"gamma", chain.averaging.gamma},
        {"delta", chain.target_acceptance},
        {"kappa", chain.averaging.kappa},
        {"t0", chain.averaging.t0},
        {"init_buffer", plan.first_buffer},
        {"term_buffer", plan.last_buffer},
        {"window", plan.first_window},
        Setting::text("stanpede_adaptation", std::string(inference::adaptation_name(chain.adaptation)))};
    constexpr std::array kMetrics = {"unit_e", "diag_e", "dense_e"};
    const Setting engine = chain.engine == Engine::StaticHmc
                               ? Setting::choice("engine", "static", {{"int_time", chain.integration_time}})
                               : Setting::choice("engine", "nuts", {{"max_depth", chain.max_depth}});
    algorithm = Setting::choice("algorithm", "hmc",
                                {engine,
                                 Setting::choice("metric", kMetrics.at(static_cast<size_t>(chain.metric))),
                                 {"stepsize", chain.step_size},
                                 {"stepsize_jitter", chain.step_size_jitter}});
  }
  // CmdStan records its default where fixed_param ignores it, and cmdstanpy 1 refuses a file that says 0.
  const int warmup = chain.engine == Engine::Fixed ? inference::ChainSettings().warmup : chain.warmup;
  return Setting::choice("method", "sample",
                         {{"num_samples", chain.draws},
                          {"num_warmup", warmup},
                          {"save_warmup", settings.chain.saves_warmup},
                          {"thin", settings.thin},
                          adapt,
                          algorithm});
}

}  // namespace stanpede::fitting
