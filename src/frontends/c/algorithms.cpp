// Each algorithm reads its settings, and leaves its rows in a run.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <sstream>
#include <utility>

#include "fitting/checkpoint/resumable_nuts.hpp"
#include "fitting/run/approximations.hpp"
#include "fitting/run/earlier_draws.hpp"
#include "fitting/run/gradients.hpp"
#include "fitting/run/method_records.hpp"
#include "fitting/run/nuts.hpp"
#include "fitting/run/optimization.hpp"
#include "frontends/c/calls.hpp"
#include "frontends/c/folders.hpp"
#include "frontends/c/model.hpp"
#include "frontends/c/run.hpp"
#include "frontends/c/settings.hpp"
#include "frontends/c/values.hpp"
#include "frontends/c/with_states.hpp"
#include "support/stopwatch.hpp"

namespace stanpede::c {
namespace {

model::Keep keep_named(const model::Model& model, const std::string& list) {
  std::set<std::string> names;
  std::istringstream words(list);
  for (std::string name; std::getline(words, name, ',');) {
    if (std::ranges::count(model.variables(), name, &model::Variable::name) == 0)
      throw UsageError(fmt::format("there is no variable '{}' to keep", name));
    names.insert(name);
  }
  return [names](const model::Variable& variable) { return names.contains(variable.name); };
}

// What all the algorithms take.
struct Job {
  Job(stanpede_run& run, stanpede_model& handle, const char* const* words,
      const stanpede_values* const* initial, const stanpede_run* earlier)
      : run(run), model(*handle.model), handle(handle), given(words), earlier(earlier) {
    if (given.output) {
      folder = std::make_unique<fitting::FitFolder>(folder_request(given));
      for (const auto& [option, values] : fitting::recalled_options(*folder))
        given.recall(option, values.front());
    }
    given.read(settings::kSeed, shared.seed);
    given.read(settings::kFirstId, shared.id);
    shared.threads = handle.options.cores;
    shared.keep_going = [] { return !is_stop_requested(); };
    if (given.keep) shared.keep = keep_named(model, *given.keep);
    given.read(settings::kInitRadius, starts.radius);
    for (const stanpede_values* values : listed(initial)) starts.given.push_back({"init", values->file});
    if (earlier != nullptr) {
      if (!earlier->shown) throw UsageError("the earlier run has no draws");
      starts.draws = {"init", [earlier] { return earlier->table.readers(); }};
    }
    starts.note = [to = handle.printed](std::string_view text) { to->add(std::string(text) + "\n"); };
  }

  void record(io::Setting method, io::PrecisionRecord precision = {}) const {
    io::RunRecord record = handle.record(shared.seed, std::move(method));
    record.precision = std::move(precision);
    record.init = starts.describe();
    run.comments = io::head_comments(record);
  }

  stanpede_run& run;
  const model::Model& model;
  const stanpede_model& handle;
  Settings given;
  std::unique_ptr<fitting::FitFolder> folder;  // if it has an output
  const stanpede_run* earlier;  // whose draws are the starts, or the points for generated quantities
  fitting::RunSettings shared;
  fitting::Starts starts;
};

// Only Stan's adaptation has a choice of metric.
std::optional<inference::Adaptation> adaptation_of(const Settings& given) {
  bool adapts = kAdapt.preset;
  given.read(kAdapt, adapts);
  if (!adapts) return inference::Adaptation::None;
  const std::optional named = inference::adaptation_named(given.chosen(settings::kAdaptation));
  if (given.chosen(kMetric) == kMetric.preset()) return named;
  if (named && *named != inference::Adaptation::Stan)
    throw UsageError("a dense or unit metric needs the adaptation \"stan\"");
  return inference::Adaptation::Stan;
}

fitting::NutsSettings nuts_settings(const Job& job) {
  const Settings& given = job.given;
  fitting::NutsSettings nuts{.threads = job.shared.threads, .keep = job.shared.keep};
  inference::ChainSettings& chain = nuts.chain;
  chain.seed = job.shared.seed;
  chain.first_id = job.shared.id;
  given.read(settings::kChains, nuts.chains);
  given.read(settings::kThin, nuts.thin);
  given.read(settings::kUntilEss, nuts.until_ess);
  given.read(settings::kDraws, chain.draws);
  given.read(settings::kAdaptDelta, chain.target_acceptance);
  given.read(settings::kMaxDepth, chain.max_depth);
  given.read(kEngine, chain.engine);
  given.read(settings::kPrecision, nuts.precision);
  if (nuts.precision != fitting::Precision::Float64) job.model.allow_float32();
  std::optional<int> warmup;
  if (given.has(settings::kWarmup)) given.read(settings::kWarmup, warmup.emplace());
  if (job.folder) return fitting::with_defaults(*job.folder, job.model, nuts, adaptation_of(given), warmup);
  nuts = fitting::with_defaults(job.model, nuts, adaptation_of(given), warmup);

  if (given.chosen(kMetric) == "dense") chain.metric = inference::MetricKind::Dense;
  if (given.chosen(kMetric) == "unit") chain.metric = inference::MetricKind::Unit;
  given.read(kKeepStates, chain.keeps_momentum);
  given.read(settings::kSaveWarmup, chain.saves_warmup);
  given.read(settings::kIntegrationTime, chain.integration_time);
  given.read(settings::kStepSize, chain.step_size);
  given.read(settings::kStepSizeJitter, chain.step_size_jitter);
  given.read(settings::kGamma, chain.averaging.gamma);
  given.read(settings::kKappa, chain.averaging.kappa);
  given.read(settings::kT0, chain.averaging.t0);
  given.read(settings::kFirstBuffer, chain.plan.first_buffer);
  given.read(settings::kFirstWindow, chain.plan.first_window);
  given.read(settings::kLastBuffer, chain.plan.last_buffer);
  return nuts;
}

void sample(const Job& job) {
  fitting::NutsSettings nuts = nuts_settings(job);
  stanpede_run& run = job.run;
  job.record(fitting::describe_nuts(job.model, nuts));
  const auto monitor = [&](const inference::Progress& progress) {
    run.total_steps = progress.total_iterations;
    run.steps = progress.iterations;
    run.in_warmup = progress.in_warmup;
    return !is_stop_requested();
  };
  if (job.folder) return sample_into(*job.folder, run, job.handle, job.given, nuts, job.starts, monitor);
  WithStates with_states(run.table, job.model.dimension());
  fitting::Sink& sink = nuts.chain.keeps_momentum ? static_cast<fitting::Sink&>(with_states) : run.table;
  fitting::Outcome outcome = fitting::run_nuts(job.model, nuts, job.starts, sink, monitor);
  run.warnings = std::move(outcome.warnings);
  nuts.chain.draws = outcome.draws;
  job.record(fitting::describe_nuts(job.model, nuts), std::move(outcome.precision.record));
}

fitting::IterateTaker count_iterations(stanpede_run& run) {
  return [&run](const inference::Iterate& iterate) { run.steps = iterate.iteration; };
}

void read_tolerances(const Settings& given, inference::OptimizerSettings& search) {
  given.read(settings::kHistory, search.history_size);
  given.read(settings::kInitAlpha, search.init_alpha);
  given.read(settings::kTolObj, search.tol_obj);
  given.read(settings::kTolRelObj, search.tol_rel_obj);
  given.read(settings::kTolGrad, search.tol_grad);
  given.read(settings::kTolRelGrad, search.tol_rel_grad);
  given.read(settings::kTolParam, search.tol_param);
}

inference::OptimizerSettings search_settings(const Settings& given) {
  inference::OptimizerSettings search;
  given.read(settings::kOptimizer, search.algorithm);
  given.read(settings::kOptimizeIterations, search.iterations);
  read_tolerances(given, search);
  return search;
}

void optimize(const Job& job) {
  fitting::OptimizeSettings method{search_settings(job.given)};
  job.given.read(settings::kOptimizeJacobian, method.jacobian);
  job.given.read(settings::kSaveIterations, method.save_iterations);
  job.record(describe_method(method));
  const fitting::Optimum optimum =
      run_optimize(job.model, method, job.shared, job.starts, job.run.table, count_iterations(job.run));
  job.run.warnings = optimum.warnings;
  job.run.converged = inference::has_converged(optimum.last.ending);
}

void laplace(const Job& job) {
  fitting::LaplaceSettings method;
  job.given.read(settings::kLaplaceJacobian, method.jacobian);
  job.given.read(settings::kLaplaceDraws, method.draws);
  job.given.read(settings::kLaplaceCalculateLp, method.calculate_lp);
  job.record(describe_method(method));
  job.run.warnings = search_and_run_laplace(job.model, search_settings(job.given), method, job.shared,
                                            job.starts, job.run.table, count_iterations(job.run))
                         .warnings;
}

void pathfinder(const Job& job) {
  const Settings& given = job.given;
  fitting::PathfinderSettings method;
  read_tolerances(given, method.lbfgs);
  given.read(settings::kPathIterations, method.lbfgs.iterations);
  given.read(settings::kPaths, method.paths);
  given.read(settings::kPathfinderDraws, method.draws);
  given.read(settings::kPathElboDraws, method.elbo_draws);
  given.read(settings::kPsisResample, method.psis_resample);
  given.read(settings::kPathfinderCalculateLp, method.calculate_lp);
  method.size_paths_for_draws();
  given.read(settings::kPathDraws, method.path_draws);
  job.record(describe_method(method));
  const fitting::PathfinderWatcher watch{.stepped = [&](const inference::Path&) { ++job.run.steps; }};
  job.run.warnings = run_pathfinder(job.model, method, job.shared, job.starts, job.run.table, watch).warnings;
}

void variational(const Job& job) {
  const Settings& given = job.given;
  fitting::VariationalSettings method;
  inference::AdviSettings& advi = method.advi;
  advi.full_rank = given.chosen(settings::kAdviFamily) == "fullrank";
  given.read(settings::kAdviDraws, method.draws);
  given.read(settings::kAdviIterations, advi.iterations);
  given.read(settings::kAdviGradientDraws, advi.grad_samples);
  given.read(settings::kAdviElboDraws, advi.elbo_samples);
  given.read(settings::kAdviElboInterval, advi.eval_elbo);
  given.read(settings::kAdviStepSize, advi.eta);
  given.read(settings::kAdviAdapt, advi.adapt);
  given.read(settings::kAdviAdaptIterations, advi.adapt_iterations);
  given.read(settings::kAdviTolerance, advi.tol_rel_obj);
  job.record(describe_method(method));
  const inference::AdviWatcher watch{
      .checked = [&](const inference::ElboCheck& check) { job.run.steps = check.iteration; }};
  job.run.warnings =
      run_variational(job.model, method, job.shared, job.starts, job.run.table, watch).warnings;
}

void generate(const Job& job) {
  std::vector<fitting::Points> chains;
  for (const auto& chain : required(job.earlier, "earlier")->table.readers())
    chains.push_back(fitting::read_points(job.model, *chain));
  job.record(fitting::describe_generate(""));
  job.run.warnings = fitting::run_generate(job.model, job.shared, chains, job.run.table).warnings;
}

void diagnose(const Job& job) {
  fitting::GradientTestSettings method;
  job.given.read(settings::kDifferenceStep, method.epsilon);
  const fitting::GradientTest test = test_gradient(job.model, method, job.shared, job.starts);
  const int rows = static_cast<int>(test.differences.size());
  job.run.table.begin(
      {.columns = {"value", "gradient", "finite_difference"}, .own_columns = 3, .draws = rows});
  for (int k = 0; k < rows; ++k) {
    const std::array row = {test.position.point[k], test.position.gradient[k], test.differences[k]};
    job.run.table.take_row({.values = row});
  }
}

auto* algorithm_named(std::string_view name) {
  constexpr std::array kAlgorithms = {
      std::pair{"sample", &sample},           std::pair{"optimize", &optimize},
      std::pair{"laplace", &laplace},         std::pair{"pathfinder", &pathfinder},
      std::pair{"variational", &variational}, std::pair{"generate", &generate},
      std::pair{"diagnose", &diagnose}};
  for (const auto& [known, algorithm] : kAlgorithms) {
    if (name == known) return algorithm;
  }
  throw UsageError(fmt::format("there is no algorithm '{}'", name));
}

}  // namespace
}  // namespace stanpede::c

stanpede_status stanpede_fit(stanpede_run* run, stanpede_model* model, const char* algorithm,
                             const char* const* settings, const stanpede_values* const* starts,
                             const stanpede_run* earlier) {
  using namespace stanpede;
  using namespace stanpede::c;
  return guarded([&] {
    const auto carry_out = algorithm_named(required(algorithm, "algorithm"));
    const Job job(*required(run, "run"), *required(model, "model"), settings, starts, earlier);
    if (job.folder && carry_out != &sample)
      throw UsageError("only \"sample\" takes an output: save the others' runs");
    const auto work = [&] {
      const auto loan = model->borrow();
      run->notes = model->notes;
      const Stopwatch running;
      carry_out(job);
      if (!job.folder) run->notes.run_seconds = running.seconds();
    };
    run->fill([&] { run_long(work, Stopping::InGoodOrder); });
  });
}
