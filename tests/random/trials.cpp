#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <ctime>
#include <optional>
#include <sstream>
#include <utility>

#include "random/trial.hpp"
#include "support/errors.hpp"

namespace stanpede::random_programs {
namespace {

using testing::Target;
using Verdict = Outcome::Verdict;

constexpr rlim_t kCpuSeconds = 60;

// Parent and child talk in fields that each end in '\0'.
void send_field(int socket, const std::string& field) {
  send(socket, field.c_str(), field.size() + 1, MSG_NOSIGNAL);
}

std::optional<std::string> next_field(int socket) {
  std::string field;
  for (char c = 0; read(socket, &c, 1) == 1; field += c) {
    if (c == '\0') return field;
  }
  return std::nullopt;
}

Outcome guarded_trial(const Case& test_case, Target target, int socket) {
  const rlimit time{std::clock() / CLOCKS_PER_SEC + kCpuSeconds, RLIM_INFINITY}, no_core{0, 0};
  setrlimit(RLIMIT_CPU, &time);
  setrlimit(RLIMIT_CORE, &no_core);
  return run_trial(test_case, target, [&](const std::string& stage) { send_field(socket, stage); });
}

// For each case it sends a stage whenever one starts, an empty field, the verdict, the fault and the detail.
[[noreturn]] void serve(int socket) {
  while (const std::optional<std::string> numbers = next_field(socket)) {
    Case test_case{.program = next_field(socket).value()};
    int target = 0;
    std::istringstream words(*numbers);
    words >> target >> test_case.seed;
    for (int& size : test_case.sizes) words >> size;
    const Outcome outcome = guarded_trial(test_case, static_cast<Target>(target), socket);
    const std::string verdict(1, static_cast<char>(outcome.verdict));
    for (const std::string& field : {std::string(), verdict, outcome.fault, outcome.detail})
      send_field(socket, field);
  }
  _exit(0);
}

}  // namespace

void Trials::start_child() {
  std::array<int, 2> ends{};
  ensure(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "a socket pair can be opened");
  child_ = fork();
  ensure(child_ >= 0, "a process can be started");
  close(ends[child_ == 0 ? 0 : 1]);
  if (child_ == 0) serve(ends[1]);
  socket_ = ends[0];
}

int Trials::end_child() {
  if (child_ == 0) return 0;
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
  int status = 0;
  waitpid(std::exchange(child_, 0), &status, 0);
  return status;
}

Outcome Trials::run(const Case& test_case, Target target) {
  if (child_ == 0) start_child();
  send_field(socket_, fmt::format("{} {} {}", static_cast<int>(target), test_case.seed,
                                  fmt::join(test_case.sizes, " ")));
  send_field(socket_, test_case.program);
  std::string stage = "start";
  std::optional<std::string> field;
  while ((field = next_field(socket_)) && !field->empty()) stage = *field;
  if (!field) {
    const int status = end_child();
    return {Verdict::Failed, stage + ": " + (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit")};
  }
  const Outcome outcome{static_cast<Verdict>(next_field(socket_).value().front()),
                        stage + ": " + next_field(socket_).value(), next_field(socket_).value()};
  if (outcome.verdict == Verdict::Failed) end_child();
  return outcome;
}

}  // namespace stanpede::random_programs
