#include <fmt/core.h>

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
  bool json = false;
};

void bench(const BenchArguments& arguments) {
  const Stopwatch compilation;
  const auto model = load_model(arguments.model, model_options(arguments.model, arguments.chains));
  const double compile_seconds = compilation.seconds();
  const double seconds =
      inference::time_gradient(model->density(), arguments.chains, arguments.model.threads);
  const std::string& device = model->device().id;
  if (arguments.json) {
    const auto write_members = [&](io::JsonWriter& json) {
      json.member("device", device);
      json.member("chains", arguments.chains);
      json.member("compile_seconds", io::Rounded{compile_seconds});
      json.member("seconds_per_gradient", io::Rounded{seconds});
    };
    write_output(io::json_object(write_members, io::JsonWriter::Lines::One));
  } else {
    write_output(fmt::format("One gradient of {} takes {} on {}. Reading and compiling took {}.\n",
                             count_of(arguments.chains, "chain"), describe_duration(seconds), device,
                             describe_duration(compile_seconds)));
  }
}

}  // namespace

Command bench_command() {
  const auto arguments = std::make_shared<BenchArguments>();
  return {.name = "bench",
          .help = "Time one gradient of all chains",
          .example = "model.stan --data data.json --device cuda",
          .options = arguments->model.options() +
                     Options{chains_option(arguments->chains), json_option(arguments->json)},
          .run = [arguments] { bench(*arguments); }};
}

}  // namespace stanpede::cli
