// Runs the engine's work without the GIL, in such a way that Ctrl-C can end it.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>

namespace stanpede::python {

// Shows a run's progress, and what the program has printed.
struct Display {
  nanobind::handle update;
  std::function<bool()> has_news;  // is asked without the GIL
};

// Runs work on a stack that is deep enough for the compiler. Python's signal handlers run meanwhile. What
// they raise stops the work, and is thrown from here. Work with a display is given time to end in good order.
void run_released(const std::function<void()>& work, const Display& display = {});

// The same for work that may be over in microseconds, and so stays on the calling thread. It may be run
// twice.
void run_released_here(const std::function<void()>& work);

}  // namespace stanpede::python
