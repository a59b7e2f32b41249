#include "fitting/run/gradients.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "inference/diagnostics/differences.hpp"
#include "support/errors.hpp"

namespace stanpede::fitting {
namespace {

// How far a long sum may be off, in units of its last place.
constexpr double kRoundingErrors = 16;

}  // namespace

void run_log_prob(const model::Model& model, bool jacobian, const Points& points, int threads, Sink& sink) {
  inference::Evaluator evaluator(model.density({.jacobian = jacobian}), threads);
  std::vector<inference::Position> positions(points.size(), inference::Position(0));
  for (size_t k = 0; k < points.size(); ++k) {
    if (std::ssize(points[k]) != model.dimension()) {
      throw InputError(fmt::format("point {} has {} unconstrained values, but the model has {}", k + 1,
                                   points[k].size(), model.dimension()));
    }
    positions[k].point = points[k];
  }
  evaluator.evaluate(positions);
  for (size_t k = 0; k < points.size(); ++k) {
    if (positions[k].log_density != -HUGE_VAL) continue;
    const std::string reason = evaluator.density().explain_rejection(points[k]);
    if (!reason.empty()) throw InputError(fmt::format("the program rejects point {}\n{}", k + 1, reason));
  }

  Layout layout{.columns = {"lp__"}, .own_columns = 1, .draws = static_cast<int>(points.size())};
  for (const std::string& name : model.coordinate_names()) layout.columns.push_back("g_" + name);
  sink.begin(layout);
  for (const inference::Position& position : positions) {
    std::vector<double> values = position.gradient;
    values.insert(values.begin(), position.log_density);
    sink.take_row({.values = values, .point = position.point, .gradient = position.gradient});
  }
  sink.finish(std::array<Timing, 1>{});
}

GradientTest test_gradient(const model::Model& model, const GradientTestSettings& settings,
                           const RunSettings& run, const Starts& starts) {
  inference::Evaluator evaluator(model.density(), run.threads);
  const std::vector<double> point =
      starts.find_each(model, model.density(), run.seed, 1, run.id).front().point;
  GradientTest test{evaluator.at(point), difference_gradient(evaluator, point, settings.epsilon)};
  const double rounding =
      kRoundingErrors * DBL_EPSILON * std::abs(test.position.log_density) / settings.epsilon;
  for (size_t k = 0; k < point.size(); ++k) {
    const double slope = test.position.gradient[k];
    const double limit =
        settings.is_relative ? settings.error * std::max(std::abs(slope), 1.0) + rounding : settings.error;
    test.passes.push_back(std::abs(slope - test.differences[k]) <= limit);
    test.failures += test.passes.back() ? 0 : 1;
  }
  return test;
}

}  // namespace stanpede::fitting
