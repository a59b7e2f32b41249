#include <fmt/core.h>

#include "fitting/run/earlier_draws.hpp"
#include "fitting/run/method_records.hpp"
#include "frontends/cli/fit_run.hpp"
#include "platform/files.hpp"
#include "support/errors.hpp"
#include "support/wording.hpp"

namespace stanpede::cli {
namespace {

struct GenerateArguments {
  FitArguments fit;
  std::vector<std::string> draws;
};

void generate(const GenerateArguments& arguments) {
  const io::ChainReaders readers = open_draws(arguments.draws);
  const int chains = static_cast<int>(readers.size());
  for (const auto& reader : readers) {
    if (!lies_in(reader->facts().name, arguments.fit.output)) continue;
    throw UsageError(
        fmt::format("'{}' holds the draws that --fit names\nChoose another --output, so that they are kept.",
                    arguments.fit.output));
  }
  FitRun fit(arguments.fit, chains, OtherMethod{"generate", std::nullopt, &readers});
  std::vector<fitting::Points> points;
  for (const auto& reader : readers) points.push_back(fitting::read_points(fit.model(), *reader));
  std::vector<fitting::Warning> warnings;
  const auto files = fit.run(
      "Generating for " + count_of(chains, "chain"), fitting::describe_generate(arguments.draws.front()),
      [&](fitting::Sink& sink, const fitting::Monitor&) {
        warnings = run_generate(fit.model(), fit.run_settings(), points, sink).warnings;
      });
  if (files) fit.summarize(*files, warnings);
}

}  // namespace

Command generate_command() {
  const auto arguments = std::make_shared<GenerateArguments>();
  Options options = arguments->fit.options();
  std::erase_if(options, [](const Option& option) { return option.name == "--init"; });
  for (Option& option : options) {
    if (option.name == "--seed") option.shown_default = "the fit's";
  }
  options.push_back(
      required(list_option("--fit", "FILE|DIR", arguments->draws, "The draws of the parameters")));
  return {.name = "generate",
          .help = "Run the generated quantities on the draws of an earlier fit",
          .example = "model.stan --data new.json --fit fit --output predictions",
          .options = std::move(options),
          .run = [arguments] { generate(*arguments); }};
}

}  // namespace stanpede::cli
