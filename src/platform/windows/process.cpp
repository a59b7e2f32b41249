#include <fmt/core.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <thread>

#include "platform/child_process.hpp"
#include "platform/programs.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"
#include "platform/windows/api.hpp"
#include "support/errors.hpp"

namespace stanpede {

using namespace windows;

namespace {

std::atomic<DWORD> crash_code = 0;

LONG WINAPI on_crash(EXCEPTION_POINTERS* crash) {
  crash_code = crash->ExceptionRecord->ExceptionCode;
  Sleep(INFINITE);
  return EXCEPTION_CONTINUE_SEARCH;
}

// 0 if the process has cores in several groups of 64.
DWORD_PTR allowed_mask() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return allowed;
}

}  // namespace

ChildOutcome run_in_child(const std::function<bool()>& work) {
  crash_code = 0;
  const LPTOP_LEVEL_EXCEPTION_FILTER outer = SetUnhandledExceptionFilter(on_crash);
  std::atomic<bool> has_ended = false;
  ChildOutcome outcome;
  Thread thread = Thread::start(1, [&] {
    try {
      outcome.succeeded = work();
    } catch (const std::exception& failure) {
      outcome.crash = failure.what();
    }
    has_ended = true;
  });
  while (thread && !has_ended && crash_code == 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  SetUnhandledExceptionFilter(outer);
  if (!thread) throw InputError("cannot start a thread");
  if (has_ended) return outcome;
  thread.abandon();
  return {false, crash_code == EXCEPTION_ACCESS_VIOLATION
                     ? "Access violation"
                     : fmt::format("Exception {:#x}", crash_code.load())};
}

// Windows finds its own programs without it.
void ensure_program_path() {}

std::string environment(const std::string& name) {
  const std::wstring key = wide(name);
  return narrow(
      filled_by([&](wchar_t* text, DWORD room) { return GetEnvironmentVariableW(key.c_str(), text, room); }));
}

int available_cores() { return os::own_core_count(); }

std::string os::program_file() {
  return narrow_path(
      filled_by([](wchar_t* text, DWORD room) { return GetModuleFileNameW(nullptr, text, room); }));
}

int os::process_id() { return static_cast<int>(GetCurrentProcessId()); }

bool os::is_running(int process) {
  const Descriptor opened = owning(OpenProcess(SYNCHRONIZE, FALSE, process));
  return opened && WaitForSingleObject(handle_of(opened), 0) == WAIT_TIMEOUT;
}

std::string os::allowed_cores() { return std::to_string(allowed_mask()); }

int os::own_core_count() {
  const DWORD_PTR allowed = allowed_mask();
  return allowed != 0 ? std::popcount(allowed)
                      : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

int os::parents_core_count() { return 0; }

std::optional<std::vector<std::string>> os::parents_environment() { return std::nullopt; }

}  // namespace stanpede
