#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "platform/child_process.hpp"
#include "platform/programs.hpp"
#include "platform/system.hpp"
#include "support/errors.hpp"

namespace stanpede {

ChildOutcome run_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child < 0) throw InputError(std::string("cannot start a process: ") + std::strerror(errno));
  if (child == 0) [&]() noexcept { _exit(work() ? 0 : 1); }();
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return {status == 0, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : ""};
}

void ensure_program_path() { setenv("PATH", "/usr/local/bin:/usr/bin:/bin", /*overwrite=*/0); }

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value ? value : "";
}

// Asking the system takes as long as a small gradient.
int os::process_id() {
  static int id = [] {
    pthread_atfork(nullptr, nullptr, [] { id = getpid(); });
    return getpid();
  }();
  return id;
}

bool os::is_running(int process) { return kill(process, 0) == 0; }

}  // namespace stanpede
