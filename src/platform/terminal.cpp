#include "platform/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <system_error>

#include "platform/programs.hpp"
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
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

bool write_stream(std::FILE* stream, std::string_view text) {
  return text.empty() || (std::fwrite(text.data(), text.size(), 1, stream) == 1 && std::fflush(stream) == 0);
}

}  // namespace

void write_output(std::string_view text) {
  if (!write_stream(stdout, text)) {
    throw InputError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void write_error(std::string_view text) { write_stream(stderr, text); }

int error_terminal_width() {
  constexpr int kUsualWidth = 80;
  if (!isatty(STDERR_FILENO) || environment("TERM") == "dumb") return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

bool error_takes_color() { return error_terminal_width() > 0 && environment("NO_COLOR").empty(); }

void ignore_write_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void defer_stop_signals() {
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  ignore_write_signals();
}

void obey_stop_signals() {
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
}

void end_by_stop_signal() {
  obey_stop_signals();
  std::raise(received_signal);
  std::abort();
}

int stop_signal() { return received_signal; }

}  // namespace stanpede
