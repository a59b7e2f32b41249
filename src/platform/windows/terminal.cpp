#include "platform/terminal.hpp"

#include <io.h>

#include <atomic>
#include <bit>
#include <csignal>
#include <mutex>

#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace stanpede {
namespace {

std::atomic<os::StopHandler> stop_handler = nullptr;
std::atomic<os::StopHandler> signal_hook = nullptr;

// Through C's library, since a host redirects a stream there.
HANDLE handle_of(os::Stream stream) {
  return std::bit_cast<HANDLE>(_get_osfhandle(stream == os::Stream::Output ? 1 : 2));
}

int signal_for(DWORD event) { return event == CTRL_C_EVENT ? SIGINT : SIGTERM; }

// Windows runs these on a new thread. If the console is closing, it ends the process when they return, or
// after five seconds.
BOOL WINAPI on_stop_event(DWORD event) {
  const os::StopHandler handler = stop_handler;
  if (handler == nullptr) return FALSE;
  handler(signal_for(event));
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

BOOL WINAPI on_hooked_event(DWORD event) {
  signal_hook.load()(signal_for(event));
  return FALSE;
}

}  // namespace

// Windows has no such signals.
void ignore_write_signals() {}

// A console would take bytes for its own code page. Files and pipes get UTF-8, with Linux's ends of lines.
std::error_code os::write_stream(Stream stream, std::string_view text) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const HANDLE handle = handle_of(stream);
  if (DWORD mode = 0; !GetConsoleMode(handle, &mode))
    return windows::write_all(handle, text) ? std::error_code() : windows::last_error();
  const std::wstring units = windows::wide(text);
  for (DWORD done = 0, written = 0; done < units.size(); done += written) {
    if (!WriteConsoleW(handle, &units[done], units.size() - done, &written, nullptr))
      return windows::last_error();
  }
  return {};
}

std::optional<int> os::error_columns() {
  const HANDLE handle = handle_of(Stream::Error);
  DWORD mode = 0;
  if (!GetConsoleMode(handle, &mode) ||
      !SetConsoleMode(handle, mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
    return std::nullopt;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  return GetConsoleScreenBufferInfo(handle, &screen) ? screen.srWindow.Right - screen.srWindow.Left + 1 : 0;
}

void os::handle_stop_signals(StopHandler handler) {
  if (stop_handler.exchange(handler) != handler) SetConsoleCtrlHandler(on_stop_event, handler != nullptr);
}

// With the status that Windows gives a process that Ctrl-C has ended.
void os::end_by_signal(int /*signal*/) {
  while (true) TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
}

void os::hook_signals(StopHandler hook) {
  signal_hook = hook;
  SetConsoleCtrlHandler(on_hooked_event, TRUE);
}

void os::unhook_signals() { SetConsoleCtrlHandler(on_hooked_event, FALSE); }

}  // namespace stanpede
