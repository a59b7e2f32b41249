#include <fmt/core.h>

#include <cmath>

#include "cli/loading.hpp"
#include "cli/messages.hpp"
#include "inference/initialization.hpp"
#include "inference/timing.hpp"
#include "io/json_writer.hpp"
#include "model/explanation.hpp"
#include "support/terminal.hpp"

namespace stanpede::cli {
namespace {

using targets::KernelReport;

// Near the origin a solver's work is like that in the posterior.
constexpr double kRadius = 0.3;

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

std::string to_json(const std::string& device, const model::Explanation& explanation, bool is_measured) {
  const auto kernel_json = [&](const KernelReport& kernel) {
    return fmt::format(
        R"({{"device": {}, "lines": {}, "parallel_iterations": {}{}}})", io::json_string(kernel.device),
        io::json_list(lines_of(kernel), [](int line) { return std::to_string(line); }),
        kernel.parallel_iterations, is_measured ? fmt::format(R"(, "seconds": {:.4g})", kernel.seconds) : "");
  };
  return fmt::format("{{\"device\": {},\n \"reason\": {},\n \"kernels\": {}}}\n", io::json_string(device),
                     io::json_string(explanation.reason),
                     io::json_list(explanation.kernels, kernel_json, ",\n  "));
}

std::string forecasts(const model::Job& job) {
  std::string text = fmt::format("\nExpected, for {} and {} gradients:\n", count_of(job.chains, "chain"),
                                 model::kTypicalGradients);
  constexpr const char* kRow = "  {:12}  {:>9}  {:>12}  {:>12}  {}\n";
  text += fmt::format(kRow, "device", "start", "one gradient", "fit", "bound by");
  for (const targets::DeviceInfo& device : targets::list_devices()) {
    if (!device.usable) continue;
    const model::Forecast forecast = model::forecast(job, device);
    const auto duration = [](double seconds) {
      return std::isinf(seconds) ? "-" : describe_duration(seconds);
    };
    text +=
        fmt::format(kRow, device.id, duration(forecast.start_seconds), duration(forecast.gradient_seconds),
                    duration(forecast.fit_seconds()), forecast.limit);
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

std::string remarks(const model::Explanation& explanation, bool splits_rows) {
  std::string text;
  for (const auto& [line, why] : explanation.obstacles) text += fmt::format("Line {}: {}.\n", line, why);
  if (splits_rows) {
    text += fmt::format("Lines whose rows are split: {}. Whatever those need is repeated on each device.\n",
                        ranges(explanation.divided_lines));
  }
  for (const auto& [name, seconds] : explanation.profiles) {
    text += fmt::format("profile({}): about {}\n", io::json_string(name), describe_duration(seconds));
  }
  return text.empty() ? text : "\n" + text;
}

struct ExplainArguments {
  ModelArguments model;
  int chains = 4;
  bool measure = false;
  bool json = false;
};

void explain(const ExplainArguments& arguments) {
  const model::ModelOptions options = model_options(arguments.model, arguments.chains);
  const auto model = load_model(arguments.model, options);
  std::vector<std::vector<double>> points;
  if (arguments.measure) {
    for (const auto& start :
         inference::find_initial_positions(model->density(), {.radius = kRadius}, 0, arguments.chains)) {
      points.emplace_back(start.point.begin(), start.point.end());
    }
  }
  const model::Explanation explanation = model->explain(points);
  const targets::DeviceInfo& device = model->device();
  if (arguments.json) return write_output(to_json(device.id, explanation, arguments.measure));

  write_output(fmt::format("Device: {} ({})\n{}\n", device.id, device.name, explanation.reason));
  write_output(forecasts(explanation.job));
  write_output(kernel_table(explanation.kernels, arguments.measure));
  write_output(
      remarks(explanation, options.split == model::Split::Rows && device.id.find(',') != std::string::npos));
  if (!arguments.measure) return;
  const double seconds =
      inference::time_gradient(model->density(), arguments.chains, arguments.model.threads);
  write_output(fmt::format("\nMeasured: one gradient of {} takes {}.\n", count_of(arguments.chains, "chain"),
                           describe_duration(seconds)));
}

}  // namespace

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
