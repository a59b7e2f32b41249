#include <fmt/core.h>

#include "fitting/run/approximations.hpp"
#include "frontends/cmdstan/console.hpp"
#include "frontends/cmdstan/csv_sink.hpp"
#include "io/text.hpp"
#include "platform/files.hpp"

namespace stanpede::cmdstan {
namespace {

fitting::VariationalSettings settings_of(const Argument& method) {
  return {.advi = {.full_rank = method["algorithm"].value == "fullrank",
                   .iterations = method["iter"].integer(),
                   .grad_samples = method["grad_samples"].integer(),
                   .elbo_samples = method["elbo_samples"].integer(),
                   .eta = method["eta"].real(),
                   .adapt = method["adapt"]["engaged"].flag(),
                   .adapt_iterations = method["adapt"]["iter"].integer(),
                   .tol_rel_obj = method["tol_rel_obj"].real(),
                   .eval_elbo = method["eval_elbo"].integer()},
          .draws = method["output_samples"].integer()};
}

void show_check(const inference::ElboCheck& check, bool is_first) {
  if (is_first) {
    print_line(
        "Begin stochastic gradient ascent.\n  iter             ELBO   delta_ELBO_mean   delta_ELBO_med   "
        "notes");
  }
  print_line(fmt::format("{:6}{:17.3f}{:18.3f}{:17.3f}{}{}{}", check.iteration, check.elbo, check.mean_change,
                         check.median_change, check.mean_converged ? "   MEAN ELBO CONVERGED" : "",
                         check.median_converged ? "   MEDIAN ELBO CONVERGED" : "",
                         check.may_diverge ? "   MAY BE DIVERGING" : ""));
}

void write_checks(const Run& run, const std::string& path, std::span<const inference::ElboCheck> checks) {
  std::string text = run.head_comments() + "# iter,time_in_seconds,ELBO\n";
  for (const inference::ElboCheck& check : checks) {
    text += fmt::format("{},{:.3f},{:.{}g}\n", check.iteration, check.seconds, check.elbo, run.digits());
  }
  write_file(path, text);
}

}  // namespace

bool variational(Run& run) {
  const fitting::VariationalSettings settings = settings_of(run.method());
  CsvSink sink(run);
  const std::vector<std::string> diagnostics = run.diagnostic_files(1);
  const fitting::Starts starts = run.starts(1);
  const inference::AdviWatcher watcher{
      .tried_eta =
          [&](double eta, double elbo) {
            if (run.shows_progress())
              print_line(fmt::format("Trying eta = {}: ELBO {:.3f}  (Adaptation)", eta, elbo));
          },
      .chose_eta =
          [&](double eta) {
            sink.write_comments("# Stepsize adaptation complete.\n# eta = " + io::format_number(eta) + "\n");
            if (run.shows_progress()) print_line(fmt::format("Success! Found best value [eta = {}].\n", eta));
          },
      .checked =
          [&](const inference::ElboCheck& check) {
            if (run.shows_progress()) show_check(check, check.iteration == settings.advi.eval_elbo);
          }};
  const fitting::VariationalOutcome outcome = fitting::run_variational(
      run.load_model(fitting::VariationalSettings::density(), settings.advi.grad_samples), settings,
      run.basics(), starts, sink, watcher);
  if (!diagnostics.empty()) write_checks(run, diagnostics.front(), outcome.advi.checks);
  // cmdstanpy looks for this sentence.
  if (!outcome.advi.converged) print_line("The iterations ran out. The algorithm may not have converged.");
  print_warnings(outcome.warnings);
  if (run.shows_progress()) print_line("COMPLETED.");
  return true;
}

}  // namespace stanpede::cmdstan
