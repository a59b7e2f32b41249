#include "fitting/run/optimization.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "platform/interrupt.hpp"
#include "support/stopwatch.hpp"
#include "support/wording.hpp"

namespace stanpede::fitting {
namespace {

using inference::Ending;

constexpr int kMatricesAtOnce = 3;  // in Newton's method

struct Visit {
  std::vector<double> point;
  double log_density;
  Ending ending;
};

Visit visit_of(const inference::Iterate& iterate) {
  return {iterate.position.point, iterate.position.log_density, iterate.ending};
}

Warning failure_warning(const inference::Iterate& last) {
  const std::string finding =
      fmt::format("the optimizer did not converge: {}, after {}, with a gradient of size {:.3g}.",
                  describe(last.ending), count_of(last.iteration, "iteration"), last.gradient_norm);
  if (last.ending == Ending::OutOfIterations)
    return {Trust::Unsound, finding, "",
            "Allow more iterations, or rescale the parameters to be of like size."};
  return {Trust::Unsound, finding,
          "The density may have no maximum, as when a hierarchical scale shrinks to 0, or have it where the "
          "program "
          "starts to reject.",
          "Check the priors and the declared bounds, or try other initial values."};
}

}  // namespace

Optimum find_optimum(const model::Model& model, const OptimizeSettings& settings, const RunSettings& run,
                     const Starts& starts, const IterateTaker& watch) {
  const bool is_newton = settings.optimizer.algorithm == inference::OptimizerSettings::Algorithm::Newton;
  if (is_newton) inference::check_room_for_hessians(model.dimension(), kMatricesAtOnce);
  const Density& density = model.density(settings.density());
  inference::Evaluator evaluator(density, run.threads);
  inference::Position start = starts.find_each(model, density, run.seed, 1, run.id).front();
  if (model.dimension() == 0) start = evaluator.at({});
  std::optional<inference::HessianEvaluator> hessians;
  if (is_newton)
    hessians.emplace(model.density({.jacobian = settings.jacobian, .is_directional = true}), run.threads);
  std::optional<inference::Iterate> reached;
  try {
    reached = optimize(evaluator, hessians ? &*hessians : nullptr, settings.optimizer, std::move(start),
                       [&](const inference::Iterate& iterate) {
                         reached = iterate;
                         if (watch) watch(iterate);
                         return run.goes_on();
                       });
  } catch (const Interrupted&) {
    if (!reached) throw;
  }
  Optimum optimum{{}, std::move(*reached)};
  optimum.stopped = optimum.last.ending == Ending::None;
  if (!optimum.stopped && !has_converged(optimum.last.ending))
    optimum.warnings.push_back(failure_warning(optimum.last));
  return optimum;
}

Optimum run_optimize(const model::Model& model, const OptimizeSettings& settings, const RunSettings& run,
                     const Starts& starts, Sink& sink, const IterateTaker& watch) {
  const Stopwatch search;
  std::vector<Visit> visits;
  Optimum optimum = find_optimum(model, settings, run, starts, [&](const inference::Iterate& iterate) {
    if (settings.save_iterations) visits.push_back(visit_of(iterate));
    if (watch) watch(iterate);
  });
  if (!settings.save_iterations) visits.push_back(visit_of(optimum.last));
  const double seconds = search.seconds();

  const int rows = static_cast<int>(visits.size());
  RunSettings to_the_end = run;  // the last row is the one that counts
  to_the_end.keep_going = nullptr;
  inference::Workers workers(run.threads);
  PointTable table(model, to_the_end, workers,
                   {.columns = {"lp__", "converged__"}, .first_id = run.id, .draws = rows}, sink);
  table.write(0, rows, [&](int row, std::span<double> point, std::span<double> own) {
    std::ranges::copy(visits[row].point, point.begin());
    own[0] = visits[row].log_density;
    own[1] = static_cast<int>(visits[row].ending);
    return std::pair(run.id, rows - 1 - row);
  });
  table.finish(seconds, optimum);
  return optimum;
}

}  // namespace stanpede::fitting
