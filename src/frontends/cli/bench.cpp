#include <fmt/core.h>

#include "compiler/precision_forecast.hpp"
#include "frontends/cli/loading.hpp"
#include "frontends/cli/messages.hpp"
#include "inference/timing.hpp"
#include "io/json_writer.hpp"
#include "platform/terminal.hpp"
#include "support/stopwatch.hpp"
#include "targets/device.hpp"

namespace stanpede::cli {
namespace {

struct BenchArguments {
  ModelArguments model;
  int chains = settings::kChains.preset;
  std::string precision = "float64";
  bool json = false;
};

void bench(const BenchArguments& arguments) {
  const Stopwatch compilation;
  model::ModelOptions options = model_options(arguments.model, arguments.chains);
  options.allows_float32 = arguments.precision == "mixed";
  const auto model = load_model(arguments.model, options);
  const bool is_float32 = options.allows_float32 && model->precision_forecast().has_float32;
  if (options.allows_float32 && !is_float32)
    write_error(
        fmt::format("The gradient stays in float64, since {}.\n", model->precision_forecast().obstacle));
  const Density& density = model->density(
      {.variant = is_float32 ? compiler::Variant::Float32Gradient : compiler::Variant::Gradient});
  const double compile_seconds = compilation.seconds();
  const double seconds = inference::time_gradient(density, arguments.chains, arguments.model.threads);
  const std::string device = is_float32 || model->device().has_float64 ? model->device().id : "cpu";
  if (arguments.json) {
    const auto write_members = [&](io::JsonWriter& json) {
      json.member("device", device);
      json.member("chains", arguments.chains);
      json.member("precision", std::string(is_float32 ? "mixed" : "float64"));
      json.member("compile_seconds", io::Rounded{compile_seconds});
      json.member("seconds_per_gradient", io::Rounded{seconds});
    };
    write_output(io::json_object(write_members, io::JsonWriter::Lines::One));
  } else {
    write_output(fmt::format("One {}gradient of {} takes {} on {}. Reading and compiling took {}.\n",
                             is_float32 ? "float32 " : "", count_of(arguments.chains, "chain"),
                             describe_duration(seconds), device, describe_duration(compile_seconds)));
  }
}

}  // namespace

Command bench_command() {
  const auto arguments = std::make_shared<BenchArguments>();
  return {.name = "bench",
          .help = "Time one gradient of all chains",
          .example = "model.stan --data data.json --device cuda",
          .options = arguments->model.options() +
                     Options{chains_option(arguments->chains),
                             choice_option("--precision", arguments->precision, {"float64", "mixed"},
                                           "With mixed, the float32 gradient is timed"),
                             json_option(arguments->json)},
          .run = [arguments] { bench(*arguments); }};
}

}  // namespace stanpede::cli
