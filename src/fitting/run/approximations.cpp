#include "fitting/run/approximations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "inference/approximate/psis.hpp"
#include "support/errors.hpp"
#include "support/stopwatch.hpp"
#include "support/wording.hpp"

namespace stanpede::fitting {
namespace {

using inference::Evaluator;
using inference::Gaussian;
using inference::Vector;

constexpr int kMatricesAtOnce = 6;  // in Laplace's method

void need_parameters(const model::Model& model, const char* method) {
  if (model.dimension() == 0) {
    throw InputError(
        fmt::format("the model has no parameters, so {} has nothing to approximate\n"
                    "Sampling runs its generated quantities.",
                    method));
  }
}

// The first draws from one approximation.
struct Draws {
  Draws(Evaluator& evaluator, const Gaussian& source, inference::Sample streams, int count, bool calculate_lp)
      : gaussian(source), sample(streams), target(count, NAN) {
    if (!calculate_lp) return;
    auto [values, exponents] = log_densities(evaluator, gaussian, sample, count);
    target = std::move(values);
    const double at_mean = gaussian.log_density_at_mean();
    for (int k = 0; k < count; ++k) log_ratios.push_back(target[k] - exponents[k] - at_mean);
  }

  // Gives what Gaussian::draw does.
  double make(int index, std::span<double> point) const { return gaussian.draw(sample.stream(index), point); }

  const Gaussian& gaussian;
  inference::Sample sample;
  Vector target;
  Vector log_ratios;  // none unless the target is calculated
};

// Gives the smoothed weights.
Vector judge_ratios(const Vector& log_ratios, RunOutcome& outcome) {
  auto [weights, pareto_k] = inference::smooth_weights(log_ratios);
  if (pareto_k > inference::kLargestSoundParetoK) {
    outcome.warnings.push_back(
        {Trust::Rough,
         fmt::format("the importance ratios have a Pareto k of {:.2f}, which is above {}.", pareto_k,
                     inference::kLargestSoundParetoK),
         "The approximation misses part of the posterior, so its spread and tails are not to be relied on.",
         "Sample the model for the final answer. These draws make good initial values for that."});
  }
  const auto outside = std::ranges::count_if(log_ratios, [](double ratio) { return !std::isfinite(ratio); });
  if (outside > 0) {
    outcome.warnings.push_back({Trust::Rough,
                                fmt::format("the log density is not finite at {} of the approximation's {}.",
                                            outside, count_of(std::ssize(log_ratios), "draw")),
                                "",
                                "Declare each parameter with the bounds within which the model is defined."});
  }
  return weights;
}

void check_mode(const model::Model& model, const inference::LaplaceApproximation& found,
                RunOutcome& outcome) {
  if (found.miss == 0) return;
  outcome.warnings.push_back(
      {Trust::Rough,
       fmt::format("by its gradient, the mode is {:.2g} standard deviations from the true one, along {}.",
                   found.miss, model.parameter_at(found.farthest)),
       "A mode at a kink, as under a double exponential prior, shows in the same way.",
       "Check that the optimizer converged, with the same data and the same choice of Jacobian."});
}

void check_laplace_suits(const model::Model& model) {
  need_parameters(model, "Laplace's method");
  inference::check_room_for_hessians(model.dimension(), kMatricesAtOnce);
}

std::string path_failure(const inference::Path& path) {
  if (path.last.iteration == 0) return "its start has no gradient to follow";
  if (path.last.iteration == 1 && path.last.ending == inference::Ending::LineSearchFailed)
    return describe(path.last.ending);
  return "each of its approximations had a draw at which the log density is not finite";
}

void check_paths(const std::vector<inference::Path>& paths, RunOutcome& outcome) {
  const auto has_failed = [](const inference::Path& path) { return !path.best; };
  const auto failures = std::ranges::count_if(paths, has_failed);
  if (failures == 0) return;
  const inference::Path& first = *std::ranges::find_if(paths, has_failed);
  const std::string reason = fmt::format("In path {}, {}.", first.id, path_failure(first));
  const std::string advice =
      "Check that each parameter's declared bounds match where the model allows it, or choose other initial "
      "values.";
  if (failures == std::ssize(paths))
    throw InputError("no path of Pathfinder found an approximation\n" + reason + "\n" + advice);
  outcome.warnings.push_back(
      {Trust::Rough,
       fmt::format("{} of {} found no approximation.", failures, count_of(std::ssize(paths), "path")), reason,
       advice});
}

// `picks` count through the draws of all the paths.
void write_paths(const model::Model& model, const RunSettings& run, Evaluator& evaluator,
                 std::span<const Draws> paths, const std::vector<int>& picks, Sink& sink, double seconds,
                 RunOutcome& outcome) {
  const int rows = static_cast<int>(picks.size());
  const int each = static_cast<int>(paths.front().target.size());
  PointTable table(model, run, evaluator.workers(),
                   {.columns = {"lp_approx__", "lp__", "path__"}, .first_id = run.id, .draws = rows}, sink);
  table.write(0, rows, [&](int row, std::span<double> point, std::span<double> own) {
    const Draws& draws = paths[picks[row] / each];
    const int index = picks[row] % each;
    own[0] = draws.make(index, point) + draws.gaussian.log_density_at_mean();
    own[1] = draws.target[index];
    own[2] = draws.sample.id;
    return std::pair(draws.sample.id, index);
  });
  table.finish(seconds, outcome);
}

std::vector<int> indexes_below(size_t count) {
  std::vector<int> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

std::vector<int> choose_draws(const PathfinderSettings& settings, const RunSettings& run,
                              std::span<const Draws> paths, RunOutcome& outcome) {
  Vector log_ratios;
  for (const Draws& draws : paths)
    log_ratios.insert(log_ratios.end(), draws.log_ratios.begin(), draws.log_ratios.end());
  const Vector weights = judge_ratios(log_ratios, outcome);
  if (!settings.resamples()) return indexes_below(paths.size() * settings.path_draws);
  if (std::ranges::max(weights) == 0)
    throw InputError("the log density is not finite at any of Pathfinder's draws");
  return inference::resample(weights, settings.draws, RandomStream(run.seed, kForResampling, run.id, 0));
}

void check_ascent(const inference::Advi& advi, RunOutcome& outcome) {
  if (!advi.converged) {
    outcome.warnings.push_back(
        {Trust::Unsound,
         fmt::format("the ELBO had not settled after {}.", count_of(advi.iterations, "iteration")), "",
         "Allow more iterations, or rescale the parameters to be near 1."});
  } else if (advi.fell_back) {
    outcome.warnings.push_back({Trust::Rough, "the ELBO settled more than 5% below an earlier value.", "",
                                "Try a smaller step size, or more draws for each gradient."});
  }
}

}  // namespace

RunOutcome run_laplace(const model::Model& model, const LaplaceSettings& settings, const RunSettings& run,
                       std::span<const double> mode, Sink& sink,
                       const std::function<void(const inference::Curvature&)>& watch) {
  check_laplace_suits(model);
  ensure(std::ssize(mode) == model.dimension(), "a mode has the model's dimension");
  Evaluator evaluator(model.density(settings.density()), run.threads);
  inference::HessianEvaluator hessians(model.density({.jacobian = settings.jacobian, .is_directional = true}),
                                       run.threads);
  const Stopwatch search;
  const inference::Curvature curvature = curvature_at(evaluator, hessians, mode);
  if (watch) watch(curvature);
  const inference::LaplaceApproximation found =
      laplace_approximation(curvature, evaluator, hessians, [&](int k) { return model.parameter_at(k); });
  if (!run.goes_on()) return {.stopped = true};
  RunOutcome outcome;
  check_mode(model, found, outcome);
  const Draws draws(evaluator, found.gaussian, {run.seed, run.id}, settings.draws, settings.calculate_lp);
  judge_ratios(draws.log_ratios, outcome);
  const double seconds = search.seconds();

  PointTable table(model, run, evaluator.workers(),
                   {.columns = {"log_p__", "log_q__"}, .first_id = run.id, .draws = settings.draws}, sink);
  table.write(0, settings.draws, [&](int row, std::span<double> point, std::span<double> own) {
    own[0] = draws.target[row];
    own[1] = draws.make(row, point);
    return std::pair(run.id, row);
  });
  table.finish(seconds, outcome);
  return outcome;
}

RunOutcome search_and_run_laplace(const model::Model& model, const inference::OptimizerSettings& search,
                                  const LaplaceSettings& settings, const RunSettings& run,
                                  const Starts& starts, Sink& sink, const IterateTaker& watch) {
  check_laplace_suits(model);
  const Optimum mode = find_optimum(model, {search, settings.jacobian}, run, starts, watch);
  if (mode.stopped) return mode;
  if (mode.last.ending == inference::Ending::LineSearchFailed) throw InputError(mode.warnings.front().text());
  RunOutcome outcome = run_laplace(model, settings, run, mode.last.position.point, sink);
  outcome.warnings.insert(outcome.warnings.begin(), mode.warnings.begin(), mode.warnings.end());
  return outcome;
}

PathfinderOutcome run_pathfinder(const model::Model& model, const PathfinderSettings& settings,
                                 const RunSettings& run, const Starts& starts, Sink& sink,
                                 const PathfinderWatcher& watch) {
  need_parameters(model, "Pathfinder");
  if (int64_t{settings.paths} * std::max(settings.path_draws, settings.elbo_draws) > INT32_MAX)
    throw UsageError("the paths would make over 2^31 draws together, which is too many");
  Evaluator evaluator(model.density(settings.density()), run.threads);
  const Stopwatch search;
  PathfinderOutcome outcome;
  outcome.paths = follow_paths(evaluator, {settings.lbfgs, settings.elbo_draws, run.seed, run.id},
                               starts.find_each(model, evaluator.density(), run.seed, settings.paths, run.id),
                               [&](const inference::Path& path) {
                                 if (watch.stepped) watch.stepped(path);
                                 outcome.stopped = !run.goes_on();
                                 return !outcome.stopped;
                               });
  if (outcome.stopped) return outcome;
  check_paths(outcome.paths, outcome);
  std::vector<Draws> draws;
  for (const inference::Path& path : outcome.paths) {
    if (!path.best) continue;
    draws.emplace_back(evaluator, *path.best, inference::Sample{run.seed, path.id}, settings.path_draws,
                       settings.calculate_lp);
    if (Sink* own = watch.sink_of ? watch.sink_of(path) : nullptr) {
      RunOutcome repeated;  // by the main table
      write_paths(model, run, evaluator, {&draws.back(), 1}, indexes_below(settings.path_draws), *own,
                  search.seconds(), repeated);
    }
  }
  const std::vector<int> picks = choose_draws(settings, run, draws, outcome);
  write_paths(model, run, evaluator, draws, picks, sink, search.seconds(), outcome);
  return outcome;
}

VariationalOutcome run_variational(const model::Model& model, const VariationalSettings& settings,
                                   const RunSettings& run, const Starts& starts, Sink& sink,
                                   inference::AdviWatcher watch) {
  need_parameters(model, "ADVI");
  Evaluator evaluator(model.density(settings.density()), run.threads);
  const Stopwatch search;
  if (run.keep_going) watch.keep_going = run.keep_going;
  const Vector start = starts.find_each(model, evaluator.density(), run.seed, 1, run.id).front().point;
  VariationalOutcome outcome{{}, fit_advi(evaluator, settings.advi, start, {run.seed, run.id}, watch)};
  outcome.stopped = outcome.advi.stopped;
  if (outcome.stopped) return outcome;
  check_ascent(outcome.advi, outcome);
  const Draws draws(evaluator, outcome.advi.approximation, {run.seed, run.id}, settings.draws, true);
  judge_ratios(draws.log_ratios, outcome);
  const double seconds = search.seconds();

  PointTable table(model, run, evaluator.workers(),
                   {.columns = {"lp__", "log_p__", "log_g__"},
                    .first_id = run.id,
                    .warmup_rows = 1,
                    .draws = settings.draws},
                   sink);
  table.write(0, 1 + settings.draws, [&](int row, std::span<double> point, std::span<double> own) {
    if (row == 0) std::ranges::copy(draws.gaussian.mean, point.begin());
    own[0] = 0;
    own[1] = row == 0 ? 0 : draws.target[row - 1];
    own[2] = row == 0 ? 0 : draws.make(row - 1, point);
    return std::pair(run.id, row);
  });
  table.finish(seconds, outcome);
  return outcome;
}

}  // namespace stanpede::fitting
