#include "fitting/nuts.hpp"

#include <array>
#include <exception>

#include "fitting/recorder.hpp"

namespace stanpede::fitting {
namespace {

// A program without parameters only runs its generated quantities.
bool moves(const model::Model& model) { return model.density().dimension() > 0; }

inference::ChainSettings chain_settings(const model::Model& model, const NutsSettings& settings) {
  inference::ChainSettings chain = settings.chain;
  if (!moves(model)) chain.warmup = 0;
  return chain;
}

Layout layout_of(const model::Model& model, const NutsSettings& settings, const Starts& starts) {
  const auto thinned = [&](int iterations) { return (iterations + settings.thin - 1) / settings.thin; };
  Layout layout{.columns = {"lp__", "accept_stat__"},
                .chains = settings.chains,
                .first_id = settings.chain.first_id,
                .draws = thinned(settings.chain.draws),
                .start_groups = starts.groups(settings.chains)};
  if (!moves(model)) return layout;
  layout.columns.insert(layout.columns.end(),
                        {"stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"});
  layout.warmup_rows = settings.chain.saves_warmup ? thinned(settings.chain.warmup) : 0;
  layout.max_depth = settings.chain.max_depth;
  return layout;
}

class NutsRun {
 public:
  NutsRun(const model::Model& model, const NutsSettings& settings, const Starts& starts, Sink& sink)
      : model_(model),
        settings_(settings),
        sink_(sink),
        sampler_(model.density(), chain_settings(model, settings),
                 starts.find(model, settings.chain.seed, settings.chains)),
        recorder_(model, settings.chain.seed, layout_of(model, settings, starts), sink) {}

  Outcome run(const Monitor& monitor) {
    bool stopped = false;
    std::exception_ptr failure;
    try {
      sampler_.run(settings_.threads, {.take_draw = std::bind_front(&NutsRun::take_draw, this),
                                       .keep_going = [&](const inference::Progress& progress) {
                                         stopped = !monitor(progress);
                                         return !stopped;
                                       }});
    } catch (...) {
      failure = std::current_exception();
    }
    sink_.finish(timings());
    if (failure) std::rethrow_exception(failure);
    return {stopped, rejection_warnings(rejected_points(), recorder_.rejections())};
  }

 private:
  void take_draw(const inference::Draw& draw) {
    const inference::Transition& t = draw.transition;
    if (draw.index == 0 && !draw.in_warmup && moves(model_)) {
      sink_.take_adaptation(draw.chain,
                            {draw.step_size, {draw.metric->inverse.begin(), draw.metric->inverse.end()}});
    }
    if (draw.index % settings_.thin != 0) return;
    constexpr std::array<double, 2> kAtRest{};
    const std::array values = {t.log_density, t.acceptance,      t.step_size,
                               1.0 * t.depth, 1.0 * t.leapfrogs, t.divergent ? 1.0 : 0.0,
                               t.energy};
    recorder_.record({.chain = draw.chain,
                      .warmup = draw.in_warmup,
                      .values = moves(model_) ? std::span<const double>(values) : kAtRest,
                      .point = draw.point,
                      .momentum = draw.momentum,
                      .gradient = draw.gradient},
                     draw.index);
  }

  std::vector<Timing> timings() const {
    std::vector<Timing> timings(settings_.chains);
    for (int chain = 0; chain < settings_.chains; ++chain) {
      timings[chain] = {sampler_.report(chain).warmup_seconds, sampler_.report(chain).sampling_seconds};
    }
    return timings;
  }

  // Warm-up's wild steps meet rejections in sound models too, so only later ones count.
  Rejections rejected_points() const {
    Rejections rejections;
    for (int chain = 0; chain < settings_.chains; ++chain) {
      const inference::ChainReport& report = sampler_.report(chain);
      if (rejections.count == 0 && report.rejections > 0) {
        rejections.first = model_.density().explain_rejection(report.first_rejected_point);
      }
      rejections.count += report.rejections;
    }
    return rejections;
  }

  const model::Model& model_;
  const NutsSettings& settings_;
  Sink& sink_;
  inference::Sampler sampler_;
  Recorder recorder_;
};

}  // namespace

Outcome run_nuts(const model::Model& model, const NutsSettings& settings, const Starts& starts, Sink& sink,
                 const Monitor& monitor) {
  return NutsRun(model, settings, starts, sink).run(monitor);
}

io::Setting describe_nuts(const model::Model& model, const NutsSettings& settings) {
  using io::Setting;
  const inference::ChainSettings& chain = settings.chain;
  const auto plan = chain.plan.fitted_to(chain.warmup);
  Setting adapt = Setting::group("adapt", {{"engaged", false}});
  Setting algorithm = Setting::choice("algorithm", "fixed_param");
  if (moves(model)) {
    adapt.members = {{"engaged", chain.warmup > 0},      {"gamma", chain.averaging.gamma},
                     {"delta", chain.target_acceptance}, {"kappa", chain.averaging.kappa},
                     {"t0", chain.averaging.t0},         {"init_buffer", plan.first_buffer},
                     {"term_buffer", plan.last_buffer},  {"window", plan.first_window}};
    algorithm = Setting::choice("algorithm", "hmc",
                                {Setting::choice("engine", "nuts", {{"max_depth", chain.max_depth}}),
                                 Setting::choice("metric", "diag_e"),
                                 {"stepsize", 1},
                                 {"stepsize_jitter", 0}});
  }
  return Setting::choice("method", "sample",
                         {{"num_samples", chain.draws},
                          {"num_warmup", chain.warmup},
                          {"save_warmup", settings.chain.saves_warmup},
                          {"thin", settings.thin},
                          adapt,
                          algorithm});
}

}  // namespace stanpede::fitting
