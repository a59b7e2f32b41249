#include "platform/terminal.hpp"

#include <atomic>
#include <ctime>

#include "platform/programs.hpp"
#include "platform/system.hpp"
#include "platform/watch.hpp"
#include "support/errors.hpp"

namespace stanpede {
namespace {

std::atomic<int> received_signal = 0;
std::atomic<std::time_t> first_signal_time = 0;

// Process managers often send one request twice, to the process and to its group: only a later one is
// insistence.
void on_stop_signal(int number) {
  interrupt_work_here();
  const std::time_t now = std::time(nullptr);
  if (std::time_t none = 0; first_signal_time.compare_exchange_strong(none, now)) {
    received_signal = number;
  } else if (now - first_signal_time > 1) {
    os::end_by_signal(number);
  }
}

}  // namespace

void write_output(std::string_view text) {
  if (const std::error_code cause = os::write_stream(os::Stream::Output, text))
    throw InputError("cannot write to standard output: " + cause.message());
}

void write_error(std::string_view text) { os::write_stream(os::Stream::Error, text); }

int error_terminal_width() {
  constexpr int kUsualWidth = 80;
  const std::optional<int> columns = os::error_columns();
  if (!columns || environment("TERM") == "dumb") return 0;
  return *columns > 0 ? *columns : kUsualWidth;
}

bool error_takes_color() { return error_terminal_width() > 0 && environment("NO_COLOR").empty(); }

void defer_stop_signals() {
  os::handle_stop_signals(on_stop_signal);
  ignore_write_signals();
}

void obey_stop_signals() { os::handle_stop_signals(nullptr); }

void end_by_stop_signal() { os::end_by_signal(received_signal); }

int stop_signal() { return received_signal; }

}  // namespace stanpede
