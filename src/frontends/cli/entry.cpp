// Turns the way in which a command ends into a message and an exit status.
#include "frontends/cli/entry.hpp"

#include <cstdlib>

#include "frontends/cli/arguments.hpp"
#include "frontends/cli/messages.hpp"
#include "frontends/cmdstan/commands.hpp"
#include "model/distributed/rank_group.hpp"
#include "platform/memory.hpp"
#include "platform/ranks.hpp"
#include "platform/terminal.hpp"
#include "platform/watch.hpp"
#include "support/errors.hpp"

namespace stanpede::cli {
namespace {

enum ExitStatus {
  kDone = 0,
  kInputFault = 1,
  kWrongCall = 2,
  kDeviceFault = 3,
  kOurBug = 70,
  kSignalBase = 128
};

int fail(ExitStatus status, const std::string& message) {
  const std::string rank = model::is_follower() ? "on rank " + std::to_string(ranks::own()) + ", " : "";
  write_error(labelled(Severity::Error, rank + message, error_takes_color()));
  return status;
}

int stopped() {
  if (has_abandoned_work()) std::_Exit(kSignalBase + stop_signal());  // a driver's clean-up might wait for it
  return kSignalBase + stop_signal();
}

}  // namespace

int run(int count, const char* const* words) try {
  if (count > 1 && words[1] == cmdstan::kToolFlag) return cmdstan::run_tool({words + 2, words + count});
  run_until_stop_signal([&] { model::run_with_ranks([&] { run_command_line(count, words); }); });
  return stop_signal() == 0 ? kDone : stopped();
} catch (const Interrupted& interruption) {
  write_error(interruption.what());
  return stopped();
} catch (const InputError& error) {
  return fail(kInputFault, error.what());
} catch (const std::bad_alloc& failure) {
  return fail(kInputFault, OutOfMemory(failure).what());
} catch (const UsageError& error) {
  return fail(kWrongCall, error.what());
} catch (const DeviceError& error) {
  return fail(kDeviceFault, error.what());
} catch (const std::exception& error) {
  return fail(kOurBug, std::string("a bug in stanpede: ") + error.what() +
                           "\nPlease report it, with the program and the command.");
}

}  // namespace stanpede::cli
