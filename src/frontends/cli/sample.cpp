#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fitting/checkpoint/resumable_nuts.hpp"
#include "frontends/cli/fit_run.hpp"
#include "platform/terminal.hpp"
#include "support/wording.hpp"

namespace stanpede::cli {
namespace {

struct SampleArguments {
  FitArguments fit;
  fitting::NutsSettings nuts;
  std::string adaptation{settings::kAdaptation.preset()};
  std::string precision{settings::kPrecision.preset()};
  int warmup = -1;  // unless it is given
  Options options;  // which read into the above
  std::set<std::string> given;
};

void recall_options(SampleArguments& arguments, const fitting::FitFolder& folder) {
  for (const auto& [name, words] : fitting::recalled_options(folder)) {
    const auto option = std::ranges::find(arguments.options, "--" + name, &Option::name);
    if (!arguments.given.contains(option->name)) std::ranges::for_each(words, option->read);
  }
}

void sample(SampleArguments& arguments) {
  std::unique_ptr<fitting::FitFolder> folder = open_folder(arguments.fit);
  recall_options(arguments, *folder);
  const ModelArguments& model = arguments.fit.model;
  const fitting::Origins origins{model.data, model.include_paths, model.device, !arguments.fit.init.empty()};
  fitting::NutsSettings settings = arguments.nuts;
  settings.threads = arguments.fit.model.threads;
  settings.precision = fitting::precision_named(arguments.precision, "--precision");
  arguments.fit.allows_float32 = settings.precision != fitting::Precision::Float64;
  FitRun fit(arguments.fit, std::move(folder), settings.chains);
  settings.chain.seed = fit.seed();
  settings.keep = fit.keep();
  settings = fitting::with_defaults(fit.folder(), fit.model(), settings,
                                    inference::adaptation_named(arguments.adaptation),
                                    arguments.warmup < 0 ? std::nullopt : std::optional(arguments.warmup));
  fitting::Outcome outcome;
  const auto files = fit.run(
      (fit.folder().resumes() ? "Resuming " : "Sampling ") + count_of(settings.chains, "chain"),
      fitting::describe_nuts(fit.model(), settings),
      [&](fitting::FolderSink& sink, const fitting::Monitor& monitor) {
        outcome = fitting::run_resumable_nuts(fit.model(), fit.inputs(), origins, settings, fit.starts(),
                                              sink, monitor, std::bind_front(&FitRun::keep_warnings, &fit));
      });
  write_error(outcome.precision.note());
  if (files) fit.summarize(*files, outcome.warnings);
}

Options nuts_options(SampleArguments& arguments) {
  fitting::NutsSettings& nuts = arguments.nuts;
  inference::ChainSettings& chain = nuts.chain;
  Option warmup = count_option("--warmup", arguments.warmup, settings::kWarmup.range,
                               "Iterations of warm-up in each chain");
  warmup.shown_default =
      fmt::format("{}, or {} with --adaptation stan", inference::kFisherWarmup, settings::kWarmup.preset);
  Option until_ess = count_option("--until-ess", nuts.until_ess, settings::kUntilEss.range,
                                  "Draw on until every row has this bulk and tail ESS");
  until_ess.shown_default.clear();
  return {
      switch_option("--resume", arguments.fit.resume, "Go on from the folder's checkpoint, if it has one"),
      chains_option(nuts.chains),
      warmup,
      count_option("--draws", chain.draws, settings::kDraws.range, "Iterations after it"),
      until_ess,
      count_option("--thin", nuts.thin, settings::kThin.range, "Keep every Nth of them"),
      number_option("--adapt-delta", chain.target_acceptance, settings::kAdaptDelta.range,
                    "The acceptance rate that warm-up aims for"),
      choice_option("--adaptation", arguments.adaptation, settings::kAdaptation,
                    "How warm-up learns the posterior's shape"),
      count_option("--max-depth", chain.max_depth, settings::kMaxDepth.range,
                   "A draw takes at most 2^N gradients"),
      choice_option("--precision", arguments.precision, settings::kPrecision,
                    "Whether trajectories may run in float32, with exact draws"),
  };
}

}  // namespace

Command sample_command() {
  const auto arguments = std::make_shared<SampleArguments>();
  arguments->options = arguments->fit.options() + nuts_options(*arguments);
  Options options = arguments->options;
  for (Option& option : options) {
    option.read = [&given = arguments->given, name = option.name,
                   read = option.read](const std::string& text) {
      read(text);
      given.insert(name);
    };
  }
  return {.name = "sample",
          .help = "Fit a model with NUTS",
          .example = "model.stan --data data.json --output fit",
          .options = std::move(options),
          .run = [arguments] { sample(*arguments); }};
}

}  // namespace stanpede::cli
