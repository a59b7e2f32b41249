#include <fmt/core.h>

#include <algorithm>

#include "fitting/run/gradients.hpp"
#include "frontends/cli/fit_run.hpp"
#include "platform/terminal.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"

namespace stanpede::cli {
namespace {

struct DiagnoseArguments {
  ModelArguments model;
  uint64_t seed = 0;
  std::vector<std::string> init;
  fitting::GradientTestSettings test{.is_relative = true};
};

std::string table_of(const model::Model& model, const fitting::GradientTest& test) {
  std::vector<std::string> names = {"parameter"};
  for (int k = 0; k < model.dimension(); ++k) names.push_back(model.parameter_at(k));
  const size_t width = std::ranges::max(names, {}, &std::string::size).size();
  std::string text = fmt::format("{:<{}}{:>15}{:>15}{:>15}{:>12}\n", names.front(), width, "unconstrained",
                                 "gradient", "difference", "error");
  for (int k = 0; k < model.dimension(); ++k) {
    const double slope = test.position.gradient[k];
    text += fmt::format("{:<{}}{:>15.7g}{:>15.7g}{:>15.7g}{:>12.2g}{}\n", names[k + 1], width,
                        test.position.point[k], slope, test.differences[k], slope - test.differences[k],
                        test.passes[k] ? "" : "  fails");
  }
  return text;
}

void diagnose(const DiagnoseArguments& arguments) {
  const fitting::Starts starts = read_starts(arguments.init, 1);
  model::ModelOptions options = model_options(arguments.model, 1);
  options.seed = arguments.seed;
  const auto model = load_model(arguments.model, options);
  const fitting::GradientTest test = test_gradient(
      *model, arguments.test, {.seed = arguments.seed, .threads = arguments.model.threads}, starts);
  write_output(fmt::format("Log density: {:.10g}, with seed {}\n\n{}", test.position.log_density,
                           arguments.seed, table_of(*model, test)));
  if (test.failures == 0) return write_error("The gradient agrees with finite differences.\n");
  throw InputError(
      fmt::format("the gradient and finite differences disagree in {} of {}\n"
                  "Look for a jump or a kink in the log density, or a solver with a loose tolerance; or try "
                  "another --step.",
                  test.failures, count_of(model->dimension(), "coordinate")));
}

}  // namespace

Command diagnose_command() {
  const auto arguments = std::make_shared<DiagnoseArguments>();
  return {
      .name = "diagnose",
      .help = "Test the gradient against finite differences",
      .example = "model.stan --data data.json",
      .options =
          arguments->model.options() +
          Options{seed_option(arguments->seed),
                  list_option("--init", "FILE|R", arguments->init, "The point; or a radius for a random one"),
                  number_option("--step", arguments->test.epsilon, settings::kDifferenceStep.range,
                                "Of the differences"),
                  number_option("--tolerance", arguments->test.error, settings::kDifferenceTolerance.range,
                                "The largest relative error that passes")},
      .run = [arguments] { diagnose(*arguments); }};
}

}  // namespace stanpede::cli
