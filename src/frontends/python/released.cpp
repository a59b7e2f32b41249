#include "frontends/python/released.hpp"

#include <optional>

#include "platform/threads.hpp"
#include "platform/watch.hpp"

namespace stanpede::python {
namespace {

namespace nb = nanobind;

void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void run_released(const std::function<void()>& work, const Display& display) {
  std::optional<nb::python_error> raised;
  const bool takes_signals = is_main_thread();
  const auto look = [&](Interrupt& interrupt) {
    // A daemon thread that asks for the GIL while Python exits is killed, so it seldom asks.
    if (!takes_signals && !(display.update && display.has_news() && Py_IsInitialized() != 0)) return;
    const nb::gil_scoped_acquire held;
    try {
      run_signal_handlers();
      if (display.update) display.update();
    } catch (nb::python_error& error) {
      raised || !display.update ? interrupt.insist() : interrupt.request();
      if (!raised) raised.emplace(std::move(error));
    }
  };
  try {
    const nb::gil_scoped_release released;
    run_watched(
        [&] {
          work();
          if (is_stop_requested()) throw Interrupted();
        },
        look);
  } catch (const Interrupted& interruption) {
    if (display.update) PySys_FormatStderr("%s", interruption.what());
    if (!raised) {  // there was no thread to spare, so nobody has looked
      run_signal_handlers();
      throw;
    }
  }
  if (raised) throw std::move(*raised);
}

void run_released_here(const std::function<void()>& work) {
  try {
    const nb::gil_scoped_release released;
    return run_here(work);
  } catch (const Interrupted&) {
    run_signal_handlers();
  }
  run_released(work);  // the signal's handler lets the work go on
}

}  // namespace stanpede::python
