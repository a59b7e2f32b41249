#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>
#include <memory>

#include "cli/commands.hpp"
#include "io/text.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"
#include "support/terminal.hpp"

namespace stanpede::cli {
namespace {

constexpr int kMostChains = 100'000;
constexpr int kMostThreads = 4096;
constexpr int kMostIterations = 1'000'000'000;

// CLI11's own reading of integers takes "010" for eight, and refuses "1e4".
template <typename Integer>
CLI::Option* add_count(CLI::App& command, const std::string& flag, Integer& count, int64_t least,
                       int64_t most, const std::string& help) {
  const auto read = [&count, flag, least, most](const std::string& text) {
    const double value = io::parse_number(text).value_or(NAN);
    if (value != std::trunc(value) || value < static_cast<double>(least) ||
        value > static_cast<double>(most)) {
      throw UsageError(fmt::format("{} takes a whole number from {} to {}, not {}", flag, least, most,
                                   io::quote_briefly(text)));
    }
    count = static_cast<Integer>(value);
  };
  return command.add_option_function<std::string>(flag, read, help)
      ->type_name("N")
      ->default_str(std::to_string(count));
}

uint64_t bytes_in(const std::string& size) {
  const size_t digits = std::min(size.find_first_not_of("0123456789."), size.size());
  const std::string unit = CLI::detail::to_lower(size.substr(digits));
  const int shift = unit == "kb" ? 10 : unit == "mb" ? 20 : unit == "gb" ? 30 : 0;
  const double bytes = std::ldexp(io::parse_number(size.substr(0, digits)).value_or(0), shift);
  if (shift == 0 || bytes < 8 || bytes > 0x1p56) {
    throw UsageError("--device-memory takes a size in KB, MB or GB, such as 64MB, not " +
                     io::quote_briefly(size));
  }
  return static_cast<uint64_t>(bytes);
}

CLI::Option* add_path(CLI::App& command, const std::string& flag, std::string& path, const std::string& kind,
                      const std::string& help) {
  const auto read = [&path, flag](const std::string& text) {
    if (text.empty()) throw UsageError(flag + " takes a path, and was given an empty one");
    path = text;
  };
  return command.add_option_function<std::string>(flag, read, help)->type_name(kind);
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help,
                      const std::string& example) {
  return *app.add_subcommand(name, help)->footer(fmt::format("Example:\n  stanpede {} {}", name, example));
}

void add_model_arguments(CLI::App& command, ModelArguments& model) {
  add_path(command, "MODEL", model.program, "", "The Stan program")->required();
  add_path(command, "--data", model.data, "FILE", "Its data, in JSON or R's dump format");
  command.add_option("--split", model.split, "What each of several devices or MPI ranks takes")
      ->check(CLI::IsMember({"chains", "rows"}))
      ->capture_default_str();
  command
      .add_option("--device", model.device,
                  "auto, cpu, cuda[:N] or opencl[:PLATFORM:DEVICE], or several with commas")
      ->type_name("ID")
      ->capture_default_str();
  command
      .add_option_function<std::string>(
          "--device-memory", [&model](const std::string& text) { model.device_memory = bytes_in(text); },
          "The most memory to take on each GPU, such as 64MB or 2GB")
      ->type_name("SIZE");
  add_count(command, "--threads", model.threads, 1, kMostThreads, "CPU threads in all");
  add_path(command, "--dump", model.dump, "DIR", "Write the IR after each pass, and the emitted code");
}

void add_tuning_arguments(CLI::App& command, inference::ChainSettings& chain) {
  const auto read_target = [&chain](const std::string& text) {
    chain.target_acceptance = io::parse_number(text).value_or(0);
    if (!(chain.target_acceptance > 0 && chain.target_acceptance < 1)) {
      throw UsageError("--adapt-delta takes a number between 0 and 1, not " + io::quote_briefly(text));
    }
  };
  command
      .add_option_function<std::string>("--adapt-delta", read_target,
                                        "The acceptance rate that warm-up aims for")
      ->type_name("P")
      ->default_str(io::format_number(chain.target_acceptance));
  add_count(command, "--max-depth", chain.max_depth, 1, inference::kDeepestTree,
            "A draw takes at most 2^N gradients");
}

void add_sample(CLI::App& app) {
  const auto arguments = std::make_shared<SampleArguments>();
  inference::ChainSettings& chain = arguments->chain;
  chain.seed = fresh_seed();
  CLI::App& command =
      add_command(app, "sample", "Fit a model with NUTS", "model.stan --data data.json --output fit");
  add_model_arguments(command, arguments->model);
  add_path(command, "--output", arguments->output, "DIR",
           "Where the draws go (default: a new folder, MODEL-fit)");
  command.add_flag("--overwrite", arguments->overwrite, "Replace the draws that are there");
  add_count(command, "--chains", arguments->chains, 1, kMostChains, "Markov chains");
  add_count(command, "--warmup", chain.warmup, 0, kMostIterations, "Iterations of warm-up in each chain");
  add_count(command, "--draws", chain.draws, 1, kMostIterations, "Iterations after it");
  add_count(command, "--thin", arguments->thin, 1, kMostIterations, "Keep every Nth of them");
  add_count(command, "--seed", chain.seed, 0, UINT32_MAX, "Repeats a run (default: a fresh one)")
      ->default_str("");
  command
      .add_option("--init", arguments->init,
                  "Initial values, once or for each chain; or a radius for random ones")
      ->type_name("FILE|R")
      ->allow_extra_args(false);
  add_tuning_arguments(command, chain);
  command.callback([arguments] { sample(*arguments); });
}

void add_summary(CLI::App& app) {
  const auto paths = std::make_shared<std::vector<std::string>>();
  CLI::App& command = add_command(app, "summary", "Summarize the draws of a fit", "fit");
  command.add_option("PATH", *paths, "Stan CSV files, one for each chain, or a folder of them")
      ->type_name("")
      ->required();
  command.callback([paths] { summary(*paths); });
}

void add_check(CLI::App& app) {
  const auto program = std::make_shared<std::string>();
  CLI::App& command = add_command(app, "check", "Parse and type-check a program", "model.stan");
  add_path(command, "MODEL", *program, "", "The Stan program")->required();
  command.callback([program] { check(*program); });
}

void add_evaluate(CLI::App& app) {
  const auto arguments = std::make_shared<EvaluateArguments>();
  CLI::App& command =
      add_command(app, "evaluate", "Print the log density, gradient and outputs at given points",
                  "model.stan --data data.json --points points.json");
  add_model_arguments(command, arguments->model);
  add_path(command, "--points", arguments->points, "FILE", "A JSON list of unconstrained points")->required();
  command.callback([arguments] { evaluate(*arguments); });
}

void add_bench(CLI::App& app) {
  const auto arguments = std::make_shared<BenchArguments>();
  CLI::App& command = add_command(app, "bench", "Time one gradient of all chains",
                                  "model.stan --data data.json --device cuda");
  add_model_arguments(command, arguments->model);
  add_count(command, "--chains", arguments->chains, 1, kMostChains, "Markov chains");
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments] { bench(*arguments); });
}

void add_explain(CLI::App& app) {
  const auto arguments = std::make_shared<ExplainArguments>();
  CLI::App& command =
      add_command(app, "explain", "Say what runs where, and why", "model.stan --data data.json --measure");
  add_model_arguments(command, arguments->model);
  add_count(command, "--chains", arguments->chains, 1, kMostChains, "Markov chains");
  command.add_flag("--measure", arguments->measure, "Time each kernel and profile block");
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments] { explain(*arguments); });
}

void add_devices(CLI::App& app) {
  const auto json = std::make_shared<bool>();
  CLI::App& command = add_command(app, "devices", "List the devices that a model can run on", "--json");
  command.add_flag("--json", *json, "Print JSON");
  command.callback([json] { devices(*json); });
}

void add_doctor(CLI::App& app) {
  add_command(app, "doctor", "Test each device, and say how to mend what fails", "").callback(doctor);
}

[[noreturn]] void fail_usage(CLI::App& app, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (!chosen.empty()) {
    throw UsageError(fmt::format("{}\nSee 'stanpede {} --help'.", error.what(), chosen.front()->get_name()));
  }
  const std::vector<std::string> strays = app.remaining();
  const std::string fault =
      strays.empty() ? "name a command" : io::quote_briefly(strays.front()) + " is not a command";
  throw UsageError(fmt::format("{}\n\n{}", fault, io::trim_spaces(app.help())));
}

}  // namespace

void run_command_line(int count, const char* const* words) {
  CLI::App app("Runs Stan programs on GPUs and CPUs.", "stanpede");
  app.set_version_flag("--version", "stanpede " STANPEDE_VERSION, "Print the version");
  app.set_help_flag("-h,--help", "Print this help");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.group("Commands");
  app.require_subcommand(1);
  for (const auto add :
       {add_sample, add_summary, add_check, add_evaluate, add_bench, add_explain, add_devices, add_doctor})
    add(app);
  try {
    app.parse(count, words);
  } catch (const CLI::CallForVersion& version) {
    write_output(fmt::format("{}\n", version.what()));
  } catch (const CLI::CallForHelp&) {
    write_output(app.help());
  } catch (const CLI::ParseError& error) {
    fail_usage(app, error);
  }
}

}  // namespace stanpede::cli
