#include "cli/process.hpp"

#include "platform/files.hpp"
#include "platform/windows/api.hpp"

namespace stanpede {

using namespace windows;

Process start_process(std::vector<std::string> words, const std::string& folder) {
  std::wstring line;
  for (const std::string& word : words) line += L'"' + wide(word) + L"\" ";
  SECURITY_ATTRIBUTES inherited{.nLength = sizeof inherited, .bInheritHandle = TRUE};
  const Descriptor out = open_file(join_path(folder, "out"), GENERIC_WRITE, CREATE_ALWAYS, &inherited);
  const Descriptor err = open_file(join_path(folder, "err"), GENERIC_WRITE, CREATE_ALWAYS, &inherited);
  STARTUPINFOW start{.cb = sizeof start,
                     .dwFlags = STARTF_USESTDHANDLES,
                     .hStdOutput = handle_of(out),
                     .hStdError = handle_of(err)};
  PROCESS_INFORMATION started{};
  CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, wide_path(folder).c_str(), &start,
                 &started);
  CloseHandle(started.hThread);
  return reinterpret_cast<Process>(started.hProcess);
}

// Ctrl-C would reach all the programs of a console. tests/cross/ sends it from outside.
void interrupt_process(Process /*process*/) {}

int finish_process(Process process) {
  const Descriptor handle = owning(reinterpret_cast<HANDLE>(process));
  DWORD status = -1;
  WaitForSingleObject(handle_of(handle), INFINITE);
  GetExitCodeProcess(handle_of(handle), &status);
  return static_cast<int>(status);
}

}  // namespace stanpede
