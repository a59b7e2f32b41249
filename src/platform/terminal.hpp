// The standard streams, and the signals by which a user asks a run to stop.
#pragma once

#include <string_view>

namespace stanpede {

// Each call writes whole and at once, from any thread. A failure of standard output is an InputError; one of
// standard error is ignored, since there is nowhere to report it.
void write_output(std::string_view text);
void write_error(std::string_view text);

// The width of the terminal behind standard error, or 0 if it is not one that can redraw a line.
int error_terminal_width();

// Whether standard error is a terminal, and NO_COLOR is not set.
bool error_takes_color();

// From now on Ctrl-C and SIGTERM only set stop_signal(), and a closed pipe or a limit on file size is an
// error. Asked again some seconds later, the process ends at once.
void defer_stop_signals();

// From now on a closed pipe, or a limit on the size of files, fails the write and does not end the process.
void ignore_write_signals();

// From now on Ctrl-C and SIGTERM end the process again.
void obey_stop_signals();

// Ends the process as stop_signal() would have, had it not been deferred.
[[noreturn]] void end_by_stop_signal();

// The signal that asked for a stop, or 0.
int stop_signal();

}  // namespace stanpede
