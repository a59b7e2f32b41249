// Holds a target, and finite differences, against the interpreter on the program as lowered.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "random/generator.hpp"
#include "support/harness.hpp"

namespace stanpede::random_programs {

struct Outcome {
  enum class Verdict : char {
    Agreed = 'a',
    Failed = 'f',
    IllConditioned = 'i',  // the reference itself overflows, or changes with the last digits of the point
    NoDevice = 'n',
  };
  Verdict verdict = Verdict::Agreed;
  std::string
      fault;  // the stage and what went wrong there, in words that stay the same as the program shrinks
  std::string detail;
};

// In this process. `enter` is told of each stage.
Outcome run_trial(const Case& test_case, testing::Target target,
                  const std::function<void(const std::string&)>& enter);

// Runs trials in a child process, so that a crash or an endless loop is a fault like any other. The child
// serves until a trial fails, since opening a card takes longer than most trials do.
class Trials {
 public:
  Trials() = default;
  Trials(const Trials&) = delete;
  ~Trials() { end_child(); }

  // With Target::Reference, only the finite differences are tried.
  Outcome run(const Case& test_case, testing::Target target);

 private:
  void start_child();
  int end_child();  // gives its status

  int child_ = 0;
  int socket_ = -1;
};

}  // namespace stanpede::random_programs
