// Launchers of parallel tasks that stanpede cannot join: `srun`, and the `mpiexec` of MPICH and of the
// libraries that derive from it. Their tasks would each run a whole fit.
#pragma once

#include <string>
#include <string_view>

namespace stanpede {

// Throws UsageError if this is one of several such tasks. `request` is what asked them to work together.
void refuse_foreign_launcher(std::string_view request);

// The same, if the tasks seem to have one output: the launcher itself started this process, so all have its
// command line, and the output's name lacks this task's number. Where a script stands between, only a lock on
// the output can tell.
void refuse_output_of_all_tasks(std::string_view output);

// For the message that an output is taken: a new line that says why, or nothing unless this is such a task.
std::string foreign_launcher_hint();

}  // namespace stanpede
