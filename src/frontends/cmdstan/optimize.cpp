// The methods that climb: optimize and pathfinder.
#include <fmt/core.h>

#include <deque>

#include "fitting/run/approximations.hpp"
#include "fitting/run/optimization.hpp"
#include "frontends/cmdstan/console.hpp"
#include "frontends/cmdstan/csv_sink.hpp"
#include "frontends/cmdstan/file_names.hpp"
#include "io/json_writer.hpp"
#include "platform/files.hpp"

namespace stanpede::cmdstan {
namespace {

using inference::Ending;
using inference::OptimizerSettings;

OptimizerSettings optimizer_settings(const Argument& group, const Argument& iterations) {
  OptimizerSettings settings{.iterations = iterations.integer()};
  if (group.name == "newton") {
    settings.algorithm = OptimizerSettings::Algorithm::Newton;
    return settings;
  }
  if (group.name == "bfgs") {
    settings.algorithm = OptimizerSettings::Algorithm::Bfgs;
  } else {
    settings.history_size = group["history_size"].integer();
  }
  settings.init_alpha = group["init_alpha"].real();
  settings.tol_obj = group["tol_obj"].real();
  settings.tol_rel_obj = group["tol_rel_obj"].real();
  settings.tol_grad = group["tol_grad"].real();
  settings.tol_rel_grad = group["tol_rel_grad"].real();
  settings.tol_param = group["tol_param"].real();
  return settings;
}

constexpr std::string_view kIterateHeading =
    "    Iter      log prob        ||dx||      ||grad||       alpha      alpha0  # evals";

std::string iterate_line(const inference::Iterate& iterate) {
  return fmt::format("{:8}{:14.6g}{:14.6g}{:14.6g}{:12.4g}{:12.4g}{:9}", iterate.iteration,
                     iterate.position.log_density, iterate.step_norm, iterate.gradient_norm, iterate.alpha,
                     iterate.first_alpha, iterate.evaluations);
}

void show_iterate(const Run& run, const inference::Iterate& iterate) {
  if (iterate.iteration == 0) {
    print_line(fmt::format("Initial log joint probability = {:.6g}", iterate.position.log_density));
    if (run.shows_progress()) print_line(kIterateHeading);
  } else if (run.shows(iterate.iteration) || (run.shows_progress() && iterate.ending != Ending::None)) {
    print_line(iterate_line(iterate));
  }
}

// The clients match on these words. CmdStan 2.39 also ends the CSV with them, which cmdstanpy 1.2 cannot
// read.
std::string describe_ending(Ending ending) {
  if (ending == Ending::LineSearchFailed) {
    return "Optimization terminated with error: \n  Line search failed, so no further step can be taken";
  }
  return fmt::format("Optimization terminated normally: \n  {}{}",
                     inference::has_converged(ending) ? "Convergence detected: " : "",
                     inference::describe(ending));
}

// What save_single_paths and diagnostic_file ask for: each path's iterates and, of several paths, its draws.
class PathFiles {
 public:
  PathFiles(const Run& run, int paths) : run_(run) {
    const std::string& diagnostics = run.output()["diagnostic_file"].value;
    if (!run.method()["save_single_paths"].flag() && diagnostics.empty()) return;
    if (paths > 1) draws_names_ = run.output_files(paths, "_path");
    trace_names_ = csv_file_names(diagnostics.empty() ? run.output()["file"].value : diagnostics, paths,
                                  run.basics().id, paths > 1 ? "_path" : "");
    for (std::string& name : trace_names_) name = with_ending(name, ".json");
    run.refuse_inputs(trace_names_, paths);
    traces_.resize(paths);
    for (io::JsonWriter& trace : traces_) trace.begin_object();
  }

  void take_step(const inference::Path& path) {
    if (traces_.empty()) return;
    io::JsonWriter& trace = traces_[index_of(path)];
    trace.key(std::to_string(path.last.iteration)).object([&] {
      trace.member("iter", path.last.iteration);
      trace.member("unconstrained_parameters", path.last.position.point);
      trace.member("grads", path.last.position.gradient);
      trace.member("elbo", path.last_elbo);
    });
  }

  fitting::Sink* sink_of(const inference::Path& path) {
    if (draws_names_.empty()) return nullptr;
    return &sinks_.emplace_back(run_, std::vector{draws_names_[index_of(path)]}, CsvSink::Role::Side);
  }

  void write_traces() {
    for (size_t i = 0; i < traces_.size(); ++i) {
      traces_[i].end_object();
      write_file(trace_names_[i], traces_[i].take_text());
    }
  }

 private:
  size_t index_of(const inference::Path& path) const { return path.id - run_.basics().id; }

  const Run& run_;
  std::vector<std::string> draws_names_;
  std::vector<std::string> trace_names_;
  std::vector<io::JsonWriter> traces_;
  std::deque<CsvSink> sinks_;
};

void show_step(const Run& run, const inference::Path& path) {
  if (!run.shows_progress()) return;
  if (path.last.iteration == 0) {
    print_line(fmt::format("Path [{}] :Initial log joint density = {:.6g}", path.id,
                           path.last.position.log_density));
  } else if (run.shows(path.last.iteration)) {
    print_line(fmt::format("Path [{}] :Iter: [{}] log prob ({:.6g}) ELBO ({:.6g})", path.id,
                           path.last.iteration, path.last.position.log_density, path.last_elbo));
  }
}

// Ends the file with its times.
class PathfinderSink : public CsvSink {
 public:
  using CsvSink::CsvSink;

  void finish(std::span<const fitting::Timing> timings) override {
    const auto [search, rest] = timings.front();
    write_comments(
        fmt::format("# \n"
                    "# Elapsed Time: {:.6f} seconds (Pathfinders)\n"
                    "#               {:.6f} seconds (PSIS)\n"
                    "#               {:.6f} seconds (Total)\n"
                    "# \n",
                    search, rest, search + rest));
  }
};

}  // namespace

bool optimize(Run& run) {
  const Argument& method = run.method();
  const fitting::OptimizeSettings settings{
      .optimizer = optimizer_settings(*method["algorithm"].find(method["algorithm"].value), method["iter"]),
      .jacobian = method["jacobian"].flag(),
      .save_iterations = method["save_iterations"].flag()};
  CsvSink sink(run);
  const fitting::Starts starts = run.starts(1);
  const fitting::Optimum optimum =
      fitting::run_optimize(run.load_model(settings.density(), 1), settings, run.basics(), starts, sink,
                            [&](const inference::Iterate& iterate) { show_iterate(run, iterate); });
  print_line(describe_ending(optimum.last.ending));
  print_warnings(optimum.warnings);
  return optimum.last.ending != Ending::LineSearchFailed;
}

bool pathfinder(Run& run) {
  const Argument& method = run.method();
  const fitting::PathfinderSettings settings{.lbfgs = optimizer_settings(method, method["max_lbfgs_iters"]),
                                             .paths = method["num_paths"].integer(),
                                             .elbo_draws = method["num_elbo_draws"].integer(),
                                             .path_draws = method["num_draws"].integer(),
                                             .draws = method["num_psis_draws"].integer(),
                                             .psis_resample = method["psis_resample"].flag(),
                                             .calculate_lp = method["calculate_lp"].flag()};
  PathfinderSink sink(run);
  PathFiles files(run, settings.paths);
  const fitting::Starts starts = run.starts(settings.paths);
  const fitting::PathfinderOutcome outcome =
      fitting::run_pathfinder(run.load_model(fitting::PathfinderSettings::density(),
                                             settings.paths * std::min(settings.elbo_draws, 256)),
                              settings, run.basics(), starts, sink,
                              {.stepped =
                                   [&](const inference::Path& path) {
                                     show_step(run, path);
                                     files.take_step(path);
                                   },
                               .sink_of = [&](const inference::Path& path) { return files.sink_of(path); }});
  files.write_traces();
  for (const inference::Path& path : outcome.paths) {
    if (!path.best || !run.shows_progress()) continue;
    print_line(fmt::format("Path [{}] :Best Iter: [{}] ELBO ({:.6f}) evaluations: ({})", path.id,
                           path.best_iteration, path.best_elbo, path.evaluations));
  }
  print_warnings(outcome.warnings);
  return true;
}

}  // namespace stanpede::cmdstan
