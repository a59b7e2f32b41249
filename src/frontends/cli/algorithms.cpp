// The commands that find a mode or approximate a posterior.
#include <fmt/core.h>

#include <algorithm>

#include "fitting/run/method_records.hpp"
#include "frontends/cli/fit_run.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"

namespace stanpede::cli {
namespace {

template <typename Settings>
struct Arguments {
  FitArguments fit;
  Settings settings;
};

// Says how far a search has come, now and then.
class SearchLog {
 public:
  void operator()(int iteration, std::string_view quantity, double value) {
    constexpr double kSecondsBetweenLines = 3;
    if (since_line_.seconds() < kSecondsBetweenLines) return;
    since_line_ = {};
    write_error(fmt::format("Iteration {}: {} {:.8g}\n", iteration, quantity, value));
  }

  void operator()(const inference::Iterate& iterate) {
    (*this)(iterate.iteration, "log density", iterate.position.log_density);
  }

 private:
  Stopwatch since_line_;
};

void report_convergence(const inference::Iterate& last) {
  if (!has_converged(last.ending)) return;
  write_error(fmt::format("Converged after {} and {}: {}.\n", count_of(last.iteration, "iteration"),
                          count_of(last.evaluations, "gradient"), describe(last.ending)));
}

void optimize(const Arguments<fitting::OptimizeSettings>& arguments) {
  const fitting::OptimizeSettings& settings = arguments.settings;
  FitRun fit(arguments.fit, 1, OtherMethod{"optimize", settings.density()});
  std::optional<fitting::Optimum> optimum;
  const auto files =
      fit.run("Optimizing", describe_method(settings), [&](fitting::Sink& sink, const fitting::Monitor&) {
        optimum = run_optimize(fit.model(), settings, fit.run_settings(), fit.starts(), sink, SearchLog());
        report_convergence(optimum->last);
      });
  if (!files || !optimum) return;
  fit.summarize(*files, optimum->warnings);
  if (optimum->last.ending == inference::Ending::LineSearchFailed) throw InputError("no optimum was found");
}

struct LaplaceSettings {
  inference::OptimizerSettings search;
  fitting::LaplaceSettings laplace;
};

void laplace(const Arguments<LaplaceSettings>& arguments) {
  const auto& [search, settings] = arguments.settings;
  FitRun fit(arguments.fit, 1, OtherMethod{"laplace", settings.density()});
  SearchLog log;
  const auto watch = [&](const inference::Iterate& iterate) {
    log(iterate);
    report_convergence(iterate);
  };
  std::vector<fitting::Warning> warnings;
  const auto files = fit.run("Running Laplace's method", describe_method(settings),
                             [&](fitting::Sink& sink, const fitting::Monitor&) {
                               warnings =
                                   search_and_run_laplace(fit.model(), search, settings, fit.run_settings(),
                                                          fit.starts(), sink, watch)
                                       .warnings;
                             });
  if (files) fit.summarize(*files, warnings);
}

void pathfinder(const Arguments<fitting::PathfinderSettings>& arguments) {
  fitting::PathfinderSettings settings = arguments.settings;
  settings.size_paths_for_draws();
  FitRun fit(arguments.fit, settings.paths,
             OtherMethod{"pathfinder", fitting::PathfinderSettings::density()});
  SearchLog log;
  const auto stepped = [&](const inference::Path& path) {
    log(path.last);
    if (path.last.ending == inference::Ending::None || !path.best) return;
    write_error(fmt::format("Path {}: the best ELBO is {:.6g}, at iteration {} of {}.\n", path.id,
                            path.best_elbo, path.best_iteration, path.last.iteration));
  };
  std::vector<fitting::Warning> warnings;
  const auto files = fit.run(
      "Following " + count_of(settings.paths, "path"), describe_method(settings),
      [&](fitting::Sink& sink, const fitting::Monitor&) {
        warnings =
            run_pathfinder(fit.model(), settings, fit.run_settings(), fit.starts(), sink, {stepped}).warnings;
      });
  if (files) fit.summarize(*files, warnings);
}

void variational(const Arguments<fitting::VariationalSettings>& arguments) {
  const fitting::VariationalSettings& settings = arguments.settings;
  FitRun fit(arguments.fit, settings.advi.grad_samples,
             OtherMethod{"variational", fitting::VariationalSettings::density()});
  SearchLog log;
  const auto checked = [&](const inference::ElboCheck& check) {
    log(check.iteration, "ELBO", check.elbo);
    if (!check.mean_converged && !check.median_converged) return;
    write_error(fmt::format("The ELBO settled at {:.6g} after {}.\n", check.elbo,
                            count_of(check.iteration, "iteration")));
  };
  const auto chose = [](double eta) { write_error(fmt::format("The step size is {}.\n", eta)); };
  std::vector<fitting::Warning> warnings;
  const auto files =
      fit.run("Running ADVI", describe_method(settings), [&](fitting::Sink& sink, const fitting::Monitor&) {
        warnings = run_variational(fit.model(), settings, fit.run_settings(), fit.starts(), sink,
                                   {.chose_eta = chose, .checked = checked})
                       .warnings;
      });
  if (files) fit.summarize(*files, warnings);
}

// `then` runs once the option is read.
Option followed_by(Option option, const std::function<void()>& then) {
  option.read = [read = option.read, then](const std::string& text) {
    read(text);
    then();
  };
  return option;
}

// `choose` takes the place of the choice in the list.
Option algorithm_option(const settings::Choice& choice, std::string help,
                        const std::function<void(int)>& choose) {
  const auto chosen = std::make_shared<std::string>(choice.preset());
  return followed_by(choice_option("--algorithm", *chosen, choice, std::move(help)), [=] {
    choose(static_cast<int>(std::ranges::find(choice.names, *chosen) - choice.names.begin()));
  });
}

Option iterations_option(int& iterations, const settings::Count& setting) {
  return count_option("--iterations", iterations, setting.range, "The most that the search may take");
}

Option draws_option(int& draws, const settings::Count& setting) {
  return count_option("--draws", draws, setting.range, "Draws to write");
}

Option history_option(inference::OptimizerSettings& settings) {
  return count_option("--history", settings.history_size, settings::kHistory.range,
                      "Steps from which L-BFGS estimates the curvature");
}

Options optimizer_options(inference::OptimizerSettings& settings) {
  return {algorithm_option(
              settings::kOptimizer, "How to climb",
              [&](int k) { settings.algorithm = static_cast<inference::OptimizerSettings::Algorithm>(k); }),
          iterations_option(settings.iterations, settings::kOptimizeIterations), history_option(settings)};
}

template <typename Settings>
Command command_of(std::string name, std::string help, void (*run)(const Arguments<Settings>&),
                   const std::function<Options(std::type_identity_t<Settings>&)>& own_options) {
  const auto arguments = std::make_shared<Arguments<Settings>>();
  std::string example = "model.stan --data data.json --output " + name;
  return {std::move(name), std::move(help), std::move(example),
          arguments->fit.options() + own_options(arguments->settings), [=] { run(*arguments); }};
}

}  // namespace

Command optimize_command() {
  return command_of("optimize", "Find the mode", optimize, [](fitting::OptimizeSettings& settings) {
    return optimizer_options(settings.optimizer) +
           Options{
               switch_option("--jacobian", settings.jacobian, "Find the mode on the unconstrained scale")};
  });
}

Command laplace_command() {
  return command_of("laplace", "Draw from the normal approximation at the mode", laplace,
                    [](LaplaceSettings& settings) {
                      return Options{draws_option(settings.laplace.draws, settings::kLaplaceDraws)} +
                             optimizer_options(settings.search);
                    });
}

Command pathfinder_command() {
  return command_of("pathfinder", "Approximate the posterior with Pathfinder", pathfinder,
                    [](fitting::PathfinderSettings& settings) {
                      return Options{draws_option(settings.draws, settings::kPathfinderDraws),
                                     count_option("--paths", settings.paths, settings::kPaths.range,
                                                  "Paths of L-BFGS, each from its own start"),
                                     iterations_option(settings.lbfgs.iterations, settings::kPathIterations),
                                     history_option(settings.lbfgs)};
                    });
}

Command variational_command() {
  return command_of(
      "variational", "Approximate the posterior with ADVI", variational,
      [](fitting::VariationalSettings& settings) {
        inference::AdviSettings& advi = settings.advi;
        Option step_size = followed_by(
            number_option("--step-size", advi.eta, settings::kAdviStepSize.range, "Of the ascent"),
            [&] { advi.adapt = false; });
        step_size.shown_default = "the best of five";
        return Options{draws_option(settings.draws, settings::kAdviDraws),
                       algorithm_option(settings::kAdviFamily, "Whether to leave out correlations",
                                        [&](int k) { advi.full_rank = k == 1; }),
                       iterations_option(advi.iterations, settings::kAdviIterations),
                       number_option("--tolerance", advi.tol_rel_obj, settings::kAdviTolerance.range,
                                     "Stop when the ELBO changes by less than this share"),
                       step_size,
                       count_option("--gradient-draws", advi.grad_samples, settings::kAdviGradientDraws.range,
                                    "Draws in each estimate of the gradient")};
      });
}

}  // namespace stanpede::cli
