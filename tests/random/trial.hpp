// Holds a target, and finite differences, against the interpreter on the program as lowered.
#pragma once

#include <cstdint>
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

// Runs in a child process, so that a crash or an endless loop is a fault like any other. With
// Target::Reference, only the finite differences are tried.
Outcome run_trial(const Case& test_case, testing::Target target);

}  // namespace stanpede::random_programs
