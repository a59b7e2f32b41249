#pragma once

namespace stanpede::cli {

// Runs the command that the arguments name, or prints the help that they ask for. Throws UsageError if they
// make no sense.
void run_command_line(int count, const char* const* words);

}  // namespace stanpede::cli
