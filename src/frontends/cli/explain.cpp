#include "frontends/cli/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/explanation.hpp"
#include "fitting/run/precision.hpp"
#include "frontends/cli/device_report.hpp"
#include "frontends/cli/loading.hpp"
#include "frontends/cli/messages.hpp"
#include "inference/timing.hpp"
#include "io/json_writer.hpp"
#include "platform/terminal.hpp"

namespace stanpede::cli {
namespace {

using targets::KernelReport;

std::set<int> lines_of(const KernelReport& kernel) {
  std::set<int> lines;
  for (const auto& [line, work] : kernel.work) {
    if (line > 0) lines.insert(line);
  }
  return lines;
}

// "3, 7-9"
std::string ranges(const std::set<int>& lines) {
  std::string text;
  for (const int line : lines) {
    if (!lines.contains(line - 1)) {
      text += fmt::format("{}{}", text.empty() ? "" : ", ", line);
    } else if (!lines.contains(line + 1)) {
      text += fmt::format("-{}", line);
    }
  }
  return text.empty() ? "none" : text;
}

std::string lines_named(const std::set<int>& lines) {
  return (lines.size() == 1 ? "line " : "lines ") + ranges(lines);
}

// Of a fit with the default settings.
fitting::PrecisionPlan precision_plan(const model::Model& model, int chains) {
  return fitting::plan_precision(model, fitting::Precision::Auto, chains, inference::kFisherWarmup);
}

std::string precision_of(const fitting::PrecisionPlan& plan) {
  return std::string(
      fitting::precision_name(plan.tries_mixed ? fitting::Precision::Mixed : fitting::Precision::Float64));
}

std::string to_json(const model::Model& model, const compiler::Explanation& explanation, int chains,
                    bool is_measured) {
  return io::json_object([&](io::JsonWriter& json) {
    json.member("device", model.device().id);
    json.member("reason", explanation.choice.reason);
    json.member("precision", precision_of(precision_plan(model, chains)));
    json.key("kernels").array(explanation.kernels, [&](const KernelReport& kernel) {
      json.object([&] {
        json.member("device", kernel.device);
        json.member("lines", lines_of(kernel));
        json.member("parallel_iterations", kernel.parallel_iterations);
        if (is_measured) json.member("seconds", io::Rounded{kernel.seconds});
      });
    });
  });
}

// As the choice had it, or else from the device's figures.
compiler::Forecast forecast_for(const compiler::Explanation& explanation, const targets::DeviceInfo& device) {
  const std::vector<compiler::Forecast>& weighed = explanation.choice.forecasts;
  const auto found = std::ranges::find(weighed, device.id, &compiler::Forecast::device);
  return found != weighed.end() ? *found : compiler::forecast(explanation.job, device);
}

std::string forecasts(const compiler::Explanation& explanation) {
  std::string text =
      fmt::format("\nExpected, for {} and {} gradients{}:\n", count_of(explanation.job.chains, "chain"),
                  compiler::kTypicalGradients, explanation.division.parts > 1 ? " of one part" : "");
  constexpr const char* kRow = "  {:12}  {:>9}  {:>12}  {:>12}  {}\n";
  text += fmt::format(kRow, "device", "start", "one gradient", "fit", "bound by");
  for (const targets::DeviceInfo& device : targets::list_devices()) {
    if (!device.usable) continue;
    const compiler::Forecast forecast = forecast_for(explanation, device);
    const auto duration = [](double seconds) {
      return std::isinf(seconds) ? "-" : describe_duration(seconds);
    };
    text +=
        fmt::format(kRow, device.id, duration(forecast.start_seconds), duration(forecast.gradient_seconds),
                    duration(forecast.fit_seconds()), forecast.limit + (forecast.is_timed ? " (timed)" : ""));
  }
  return text;
}

std::string kernel_table(const std::vector<KernelReport>& kernels, bool is_measured) {
  const auto row = [&](std::string_view device, const auto& width, std::string_view time,
                       std::string_view lines) {
    return fmt::format("  {:12}  {:>12}  {}{}\n", device, width,
                       is_measured ? fmt::format("{:>9}  ", time) : "", lines);
  };
  std::string text = fmt::format("\nOne gradient takes {}:\n", count_of(kernels.size(), "kernel"));
  text += row("device", "side by side", "measured", "lines");
  for (const KernelReport& kernel : kernels) {
    text += row(kernel.device, kernel.parallel_iterations, describe_duration(kernel.seconds),
                ranges(lines_of(kernel)));
  }
  return text;
}

std::string split_by_rows(const compiler::Division& division, std::string_view part) {
  if (division.divided_lines.empty()) {
    return fmt::format(
        "  No sum over the data has independent rows, so each {} repeats all of the work. "
        "Split by chains instead.\n",
        part);
  }
  std::string text = fmt::format("  Each holds {} of the {} of data.\n", describe_bytes(division.part_bytes),
                                 describe_bytes(division.whole_bytes));
  for (const auto& [rows, lines] : division.divided_lines) {
    text += fmt::format("  Divided: {}. Each {} takes {} of the {} rows.\n", lines_named(lines), part,
                        (rows + division.parts - 1) / division.parts, rows);
  }
  text += fmt::format("  Repeated on each {}: {}, about {:.0f}% of its work.\n", part,
                      lines_named(division.repeated_lines), 100 * division.repeated_share);
  for (const auto& [line, kind] : division.indivisibles)
    text += fmt::format("    Line {}: {} has no independent rows.\n", line, kind);
  return text + fmt::format("  One {} joins a gradient.\n",
                            division.is_over_ranks ? "reduction" : "sum on the host");
}

std::string split(const compiler::Explanation& explanation, int chains) {
  const compiler::Division& division = explanation.division;
  if (division.parts == 1) return "";
  const bool by_rows = division.shards > 1;
  const char* part = division.is_over_ranks ? "rank" : "device";
  const std::string title =
      fmt::format("\nSplit by {} over {}{}:\n", by_rows ? "rows" : "chains", count_of(division.parts, part),
                  division.is_over_ranks ? " (the kernels below are rank 0's)" : "");
  if (by_rows) return title + split_by_rows(division, part);
  const int idle = division.parts - chains;
  return title +
         fmt::format("  Each holds all {} of the data, and evaluates up to {} of the {}.\n",
                     describe_bytes(division.whole_bytes), explanation.job.chains,
                     count_of(chains, "chain")) +
         (idle > 0
              ? fmt::format("  That leaves {} idle. Split by rows to use them all.\n", count_of(idle, part))
              : "");
}

std::string remarks(const compiler::Explanation& explanation) {
  std::string text;
  for (const auto& [line, why] : explanation.notes) text += fmt::format("Line {}: {}.\n", line, why);
  for (const auto& [name, seconds] : explanation.profiles) {
    text += fmt::format("profile({}): about {}\n", io::json_string(name), describe_duration(seconds));
  }
  return text.empty() ? text : "\n" + text;
}

struct ExplainArguments {
  ModelArguments model;
  int chains = settings::kChains.preset;
  bool measure = false;
  bool json = false;
};

compiler::Explanation explanation_of(const model::Model& model, int chains, bool measure) {
  std::vector<std::vector<double>> points;
  if (measure) {
    for (const auto& start : inference::timing_starts(model.density(), chains)) {
      points.emplace_back(start.point.begin(), start.point.end());
    }
  }
  return model.explain(points);
}

void explain(const ExplainArguments& arguments) {
  model::ModelOptions options = model_options(arguments.model, arguments.chains);
  options.allows_float32 = true;
  const auto model = load_model(arguments.model, options);
  write_output(arguments.json
                   ? to_json(*model, explanation_of(*model, arguments.chains, arguments.measure),
                             arguments.chains, arguments.measure)
                   : explain_text(*model, arguments.chains, arguments.measure, arguments.model.threads));
}

}  // namespace

std::string explain_text(const model::Model& model, int chains, bool measure, int threads) {
  const compiler::Explanation explanation = explanation_of(model, chains, measure);
  const fitting::PrecisionPlan plan = precision_plan(model, chains);
  const std::string text =
      fmt::format("Device: {} ({})\n{}\n\nPrecision: {}\n{}\n", model.device().id, model.device().name,
                  explanation.choice.reason, precision_of(plan), plan.reason) +
      forecasts(explanation) + split(explanation, chains) + kernel_table(explanation.kernels, measure) +
      remarks(explanation);
  if (!measure) return text;
  return text + fmt::format("\nMeasured: one gradient of {} takes {}.\n", count_of(chains, "chain"),
                            describe_duration(inference::time_gradient(model.density(), chains, threads)));
}

Command explain_command() {
  const auto arguments = std::make_shared<ExplainArguments>();
  return {.name = "explain",
          .help = "Say what runs where, and why",
          .example = "model.stan --data data.json --measure",
          .options = arguments->model.options() + Options{chains_option(arguments->chains),
                                                          switch_option("--measure", arguments->measure,
                                                                        "Time each kernel and profile block"),
                                                          json_option(arguments->json)},
          .run = [arguments] { explain(*arguments); }};
}

}  // namespace stanpede::cli
