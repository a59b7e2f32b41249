#include "platform/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "platform/system.hpp"

namespace stanpede {
namespace {

constexpr std::array kHookedSignals = {SIGINT, SIGTERM, SIGALRM};
std::array<struct sigaction, NSIG> outer_actions;
os::StopHandler signal_hook = nullptr;

bool has_handler(int number) {
  return outer_actions[number].sa_handler != SIG_DFL && outer_actions[number].sa_handler != SIG_IGN;
}

void on_hooked_signal(int number, siginfo_t* info, void* context) {
  signal_hook(number);
  const struct sigaction& outer = outer_actions[number];
  (outer.sa_flags & SA_SIGINFO) != 0 ? outer.sa_sigaction(number, info, context) : outer.sa_handler(number);
}

}  // namespace

void ignore_write_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

std::error_code os::write_stream(Stream stream, std::string_view text) {
  std::FILE* const file = stream == Stream::Output ? stdout : stderr;
  if (text.empty() || (std::fwrite(text.data(), text.size(), 1, file) == 1 && std::fflush(file) == 0))
    return {};
  return {errno, std::generic_category()};
}

std::optional<int> os::error_columns() {
  if (!isatty(STDERR_FILENO)) return std::nullopt;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void os::handle_stop_signals(StopHandler handler) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler != nullptr ? handler : SIG_DFL);
}

// A handler has its own signal blocked.
void os::end_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);  // as the first process of a container, which the signal spares
}

void os::hook_signals(StopHandler hook) {
  signal_hook = hook;
  for (const int number : kHookedSignals) {
    sigaction(number, nullptr, &outer_actions[number]);
    if (!has_handler(number)) continue;
    struct sigaction hooked = outer_actions[number];
    hooked.sa_sigaction = on_hooked_signal;
    hooked.sa_flags |= SA_SIGINFO;
    sigaction(number, &hooked, nullptr);
  }
}

void os::unhook_signals() {
  for (const int number : kHookedSignals) {
    if (has_handler(number)) sigaction(number, &outer_actions[number], nullptr);
  }
}

}  // namespace stanpede
