#include <fmt/chrono.h>

#include <exception>

#include "cli/fit_folder.hpp"
#include "cli/fit_report.hpp"
#include "cli/loading.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "cli/recorder.hpp"
#include "cli/starts.hpp"
#include "support/files.hpp"
#include "support/terminal.hpp"
#include "targets/device.hpp"

namespace stanpede::cli {
namespace {

constexpr size_t kTableRows = 40;

io::SampleSettings csv_settings(const SampleArguments& arguments, const model::Model& model,
                                const Starts& starts) {
  const inference::ChainSettings& chain = arguments.chain;
  const auto plan = inference::WarmupPlan::for_length(chain.warmup);
  return {.version = STANPEDE_VERSION,
          .model = file_stem(arguments.model.program),
          .data_file = arguments.model.data,
          .init = starts.describe(),
          .device = model.device().id,
          .device_name = model.device().name,
          .start_time = fmt::format("{:%F %T} UTC", fmt::gmtime(std::time(nullptr))),
          .seed = chain.seed,
          .warmup = chain.warmup,
          .draws = chain.draws,
          .thin = arguments.thin,
          .start_groups = starts.groups(),
          .adapts = model.density().dimension() > 0,
          .max_depth = chain.max_depth,
          .delta = chain.target_acceptance,
          .gamma = inference::DualAveraging::kGamma,
          .kappa = inference::DualAveraging::kKappa,
          .t0 = inference::DualAveraging::kT0,
          .init_buffer = plan.first_buffer,
          .term_buffer = plan.last_buffer,
          .window = plan.first_window};
}

// Gives what the model threw, since the draws so far must be put in order first.
std::exception_ptr run_chains(inference::Sampler& sampler, int threads, Recorder& recorder,
                              ProgressDisplay& display) {
  try {
    sampler.run(threads, {.take_draw = std::bind_front(&Recorder::record, &recorder),
                          .keep_going = [&](const inference::Progress& progress) {
                            display.update(progress);
                            return stop_signal() == 0;
                          }});
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void report_files(const Recording& recording, const std::string& folder, bool stopped, double seconds) {
  std::string text = fmt::format("{} after {}", stopped ? "Stopped" : "Done", describe_duration(seconds));
  if (recording.files.empty()) {
    text += ", before any draw";
  } else {
    text += fmt::format(": {} of {} in '{}'", count_of(std::ssize(recording.files), "chain"),
                        count_of(recording.draws, "draw"), folder);
  }
  if (recording.cut) text += ". The longer chains are cut to that length, and kept whole as *.csv.uncut";
  write_error(text + ".\n");
}

// Warm-up's wild steps meet rejections in sound models too, so only later ones are told.
std::vector<std::string> rejection_warnings(const inference::Sampler& sampler, int chains,
                                            const inference::Density& density, const Recording& recording) {
  int64_t rejections = 0;
  std::string first;
  for (int chain = 0; chain < chains; ++chain) {
    const inference::ChainReport& report = sampler.report(chain);
    if (rejections == 0 && report.rejections > 0)
      first = density.explain_rejection(report.first_rejected_point);
    rejections += report.rejections;
  }
  std::vector<std::string> warnings;
  if (rejections > 0) {
    warnings.push_back(
        fmt::format("the program rejected {} after warm-up, and each ended its trajectory as a divergence. "
                    "The first:\n{}\n"
                    "Declare each parameter with the bounds within which the model is defined.",
                    count_of(rejections, "point"), first));
  }
  if (recording.rejected_rows > 0) {
    warnings.push_back(
        fmt::format("the program rejected the outputs of {}, so these hold NaN. The first:\n{}",
                    count_of(recording.rejected_rows, "draw"), recording.first_rejection));
  }
  return warnings;
}

}  // namespace

void sample(const SampleArguments& arguments) {
  const std::string folder = choose_fit_folder(arguments);
  const Starts starts(arguments);
  ProgressDisplay display;
  model::ModelOptions options = model_options(arguments.model, arguments.chains);
  options.seed = arguments.chain.seed;
  options.output = std::bind_front(&ProgressDisplay::print, &display);
  const auto model = load_model(arguments.model, options);
  inference::ChainSettings settings = arguments.chain;
  if (model->density().dimension() == 0) settings.warmup = 0;
  inference::Sampler sampler(model->density(), settings, starts.find(*model));

  // Only now, with the inputs known to be sound, is any output touched.
  defer_stop_signals();
  prepare_fit_folder(folder, arguments.overwrite);
  Recorder recorder(*model, folder, csv_settings(arguments, *model, starts), arguments.chains);
  write_error(fmt::format("Sampling {} on {} ({}), with seed {}.\n", count_of(arguments.chains, "chain"),
                          model->device().id, model->device().name, settings.seed));
  const Stopwatch stopwatch;
  display.begin(model->device());
  const std::exception_ptr failure = run_chains(sampler, arguments.model.threads, recorder, display);
  display.clear();
  const Recording recording = recorder.finish(sampler);
  const bool stopped = failure || stop_signal() != 0;
  report_files(recording, folder, stopped, stopwatch.seconds());
  if (failure) std::rethrow_exception(failure);
  if (stopped) return;

  obey_stop_signals();
  print_fit_report(summarize_fit(recording.files, arguments.model.threads), kTableRows,
                   rejection_warnings(sampler, arguments.chains, model->density(), recording));
}

}  // namespace stanpede::cli
