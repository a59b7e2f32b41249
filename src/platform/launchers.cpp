#include "platform/launchers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "platform/names.hpp"
#include "platform/programs.hpp"
#include "platform/system.hpp"
#include "support/errors.hpp"

namespace stanpede {
namespace {

struct Launcher {
  const char* name;
  const char* count_variable;
  const char* number_variable;
};

// An MPI's launcher may itself run under `srun`, so the first that is found decides.
constexpr std::array kLaunchers = {
    Launcher{"The launcher of MPICH, Intel MPI or Slurm", "PMI_SIZE", "PMI_RANK"},
    Launcher{"MVAPICH's launcher", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
    Launcher{"Slurm's srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

long number_in(const char* variable) { return std::strtol(environment(variable).c_str(), nullptr, 10); }

std::optional<Launcher> launcher_of_several() {
  if (number_in("OMPI_COMM_WORLD_SIZE") > 0) return std::nullopt;
  for (const Launcher& launcher : kLaunchers) {
    const long count = number_in(launcher.count_variable);
    if (count == 0) continue;
    // Of the tasks of `srun --pty bash`, only one has the terminal.
    const bool is_shell = &launcher == &kLaunchers.back() && !environment("SLURM_PTY_PORT").empty();
    return count > 1 && !is_shell ? std::optional(launcher) : std::nullopt;
  }
  return std::nullopt;
}

// A launcher sets the task's number for its child, and so lacks that setting itself.
bool parent_is_in_the_task(const Launcher& launcher) {
  const std::string own =
      fmt::format("{}={}", launcher.number_variable, environment(launcher.number_variable));
  const std::optional<std::vector<std::string>> settings = os::parents_environment();
  if (!settings) return false;
  // As by a worker that gives itself a title.
  const bool is_wiped = std::ranges::all_of(
      *settings, [](const std::string& each) { return each.find('=') == std::string::npos; });
  return is_wiped || std::ranges::count(*settings, own) > 0;
}

// Counted from 0, as tasks are, or from 1, as chains are.
bool has_number(std::string_view path, long number) {
  const std::string name(name_part(path.substr(0, path.find_last_not_of(kSeparators) + 1)));
  for (size_t at = name.find_first_of("0123456789"); at != std::string::npos;) {
    char* end = nullptr;
    const long found = std::strtol(&name[at], &end, 10);
    if (found == number || found - 1 == number) return true;
    at = name.find_first_of("0123456789", end - name.data());
  }
  return false;
}

std::string cause(const Launcher& launcher) {
  return fmt::format(
      "{} started {} tasks, by {}. stanpede joins only the ranks of Open MPI's mpirun, so each of these "
      "would "
      "run a whole fit.",
      launcher.name, number_in(launcher.count_variable), launcher.count_variable);
}

std::string cause_and_mends(const Launcher& launcher) {
  return fmt::format(
      "{}\nUse Open MPI's mpirun, or start one task. For separate fits, put ${} in the name of each task's "
      "output.",
      cause(launcher), launcher.number_variable);
}

}  // namespace

void refuse_foreign_launcher(std::string_view request) {
  if (const std::optional<Launcher> launcher = launcher_of_several()) {
    throw UsageError(
        fmt::format("{} cannot work under this launcher\n{}\nUse Open MPI's mpirun, or start one task.",
                    request, cause(*launcher)));
  }
}

void refuse_output_of_all_tasks(std::string_view output) {
  const std::optional<Launcher> launcher = launcher_of_several();
  if (!launcher || parent_is_in_the_task(*launcher) ||
      has_number(output, number_in(launcher->number_variable)))
    return;
  throw UsageError("several tasks were given one fit to run\n" + cause_and_mends(*launcher));
}

std::string foreign_launcher_hint() {
  const std::optional<Launcher> launcher = launcher_of_several();
  return launcher ? "\n" + cause_and_mends(*launcher) : "";
}

}  // namespace stanpede
