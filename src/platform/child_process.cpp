#include "platform/child_process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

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

HomeProcess::HomeProcess() : id_(getpid()) {}

bool HomeProcess::is_this_one() const { return id_ == getpid(); }

void ensure_program_path() { setenv("PATH", "/usr/local/bin:/usr/bin:/bin", /*overwrite=*/0); }

}  // namespace stanpede
