#include "cli/process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace stanpede {

Process start_process(std::vector<std::string> words, const std::string& folder) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const pid_t child = fork();
  if (child == 0) {
    if (chdir(folder.c_str()) == 0 && dup2(creat("out", 0600), 1) > 0 && dup2(creat("err", 0600), 2) > 0)
      execv(pointers.front(), pointers.data());
    _exit(127);
  }
  return child;
}

void interrupt_process(Process process) { kill(static_cast<pid_t>(process), SIGINT); }

int finish_process(Process process) {
  int status = 0;
  waitpid(static_cast<pid_t>(process), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace stanpede
