// Windows cannot fork, so there a crash ends the whole suite.
#include "random/trial.hpp"

namespace stanpede::random_programs {

int Trials::end_child() { return child_ = socket_ = 0; }

Outcome Trials::run(const Case& test_case, testing::Target target) {
  std::string stage = "start";
  Outcome outcome = run_trial(test_case, target, [&](const std::string& entered) { stage = entered; });
  outcome.fault = stage + ": " + outcome.fault;
  return outcome;
}

}  // namespace stanpede::random_programs
