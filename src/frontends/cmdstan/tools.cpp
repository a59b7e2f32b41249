// Finds the tool that a script calls, and turns the way in which it ends into CmdStan's messages and status.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <new>

#include "frontends/cmdstan/commands.hpp"
#include "frontends/cmdstan/console.hpp"
#include "frontends/cmdstan/fit_tools.hpp"
#include "frontends/cmdstan/folder.hpp"
#include "frontends/cmdstan/run.hpp"
#include "frontends/cmdstan/stanc.hpp"
#include "io/stan_version.hpp"
#include "model/distributed/rank_group.hpp"
#include "platform/files.hpp"
#include "platform/launchers.hpp"
#include "platform/memory.hpp"
#include "platform/programs.hpp"
#include "platform/terminal.hpp"
#include "platform/watch.hpp"
#include "support/errors.hpp"

namespace stanpede::cmdstan {
namespace {

using Words = std::vector<std::string>;

constexpr std::array<std::pair<std::string_view, bool (*)(Run&)>, 8> kMethods = {
    {{"sample", sample},
     {"optimize", optimize},
     {"variational", variational},
     {"diagnose", diagnose},
     {"generate_quantities", generate_quantities},
     {"pathfinder", pathfinder},
     {"log_prob", log_prob},
     {"laplace", laplace}}};

// Only what make was told. On hearing of STAN_THREADS, cmdstanpy drops all but the first of a list of seeds
// or step sizes.
std::string describe_build(const Executable& executable) {
  return fmt::format(
      "stan_version_major = {}\nstan_version_minor = {}\nstan_version_patch = 0\n"
      "STAN_THREADS={}\nSTAN_MPI={}\nSTAN_OPENCL={}\nSTAN_NO_RANGE_CHECKS={}\n",
      io::kStanMajor, io::kStanMinor, executable.threads, executable.mpi, executable.opencl,
      executable.no_range_checks);
}

// Clients judge an executable by its age alone, and cmdstanpy hides the line that names the engine.
void refuse_after_return_to_cmdstan(const Executable& executable) {
  if (!executable.chosen_by_variable || !variable_names_cmdstan()) return;
  throw UsageError(fmt::format(
      "stanpede built '{}', but CMDSTAN now names CmdStan itself, in '{}'. To use CmdStan, remove "
      "that file or pass force_compile=True. To use stanpede, set CMDSTAN back to its folder.",
      executable.path, environment("CMDSTAN")));
}

bool run_method(const Executable& executable, const Argument& settings) try {
  refuse_after_return_to_cmdstan(executable);
  if (executable.mpi) refuse_foreign_launcher("a model built with STAN_MPI");
  refuse_output_of_all_tasks(settings["output"]["file"].value);
  Run run(executable, settings);
  const auto* method =
      std::ranges::find(kMethods, run.method().value, [](const auto& entry) { return entry.first; });
  const bool succeeded = method->second(run);
  run.write_profile();
  return succeeded;
} catch (const io::MissingVariable& error) {
  throw InputError(
      fmt::format("Exception: variable does not exist; variable name={}\n{}", error.name, error.what()));
} catch (const InputError& error) {
  throw InputError(as_exception(error.what()));
} catch (const DeviceError& error) {
  // brms would hide it on standard error, and show only that the chains failed.
  print_line(fmt::format("Error: {}", error.what()));
  return false;
} catch (const UsageError& error) {
  throw UsageError(fmt::format("Error: {}", error.what()));
}

bool run_model(const std::string& path, std::span<const std::string> words) {
  const Executable executable = parse_executable(read_text_file(path), path);
  const Call call = parse_arguments(words);
  if (call.asks_for_info || !call.help.empty()) {
    write_output(call.asks_for_info ? describe_build(executable) : call.help);
    return true;
  }
  // A model built without STAN_MPI is on its own, even if whatever started it runs under mpirun.
  if (!executable.mpi) return run_method(executable, call.settings);
  bool succeeded = true;
  model::run_with_ranks([&] { succeeded = run_method(executable, call.settings); });
  return succeeded;
}

bool dispatch(std::string_view tool, const Words& words) {
  if (tool == "model" && !words.empty()) return run_model(words.front(), std::span(words).subspan(1));
  if (tool == "stanc") {
    run_stanc(words);
  } else if (tool == "stansummary") {
    run_stansummary(words);
  } else if (tool == "diagnose") {
    run_diagnose(words);
  } else if (tool == "make") {
    const auto exported = [](const std::string& name) { return environment("STANPEDE_MAKE_" + name); };
    make_model(exported("TARGET"), exported);
  } else if (tool == "make-command") {
    run_make(words);
  } else if (tool == "build") {
    lay_out_folder(".");
  } else {
    throw UsageError(fmt::format("{} is for the scripts that `stanpede cmdstan DIR` makes.", kToolFlag));
  }
  return true;
}

int fail(const std::string& message) {
  write_error(message + "\n");
  return 1;
}

}  // namespace

int run_tool(const Words& words) try {
  bool succeeded = false;
  run_until_stop_signal([&] {
    succeeded = words.empty() ? dispatch("", {}) : dispatch(words.front(), {words.begin() + 1, words.end()});
  });
  if (stop_signal() != 0) end_by_stop_signal();
  return succeeded ? 0 : 1;
} catch (const Interrupted& interruption) {
  write_error(interruption.what());
  end_by_stop_signal();  // as CmdStan ends, which is what clients look for
} catch (const InputError& error) {
  return fail(error.what());
} catch (const UsageError& error) {
  return fail(error.what());
} catch (const DeviceError& error) {
  return fail(std::string("Error: ") + error.what());
} catch (const std::bad_alloc& failure) {
  return fail(std::string("Error: ") + OutOfMemory(failure).what());
} catch (const std::exception& error) {
  return fail(fmt::format("Error: a bug in stanpede: {}\nPlease report it, with the program and the command.",
                          error.what()));
}

}  // namespace stanpede::cmdstan
