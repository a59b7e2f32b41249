// Random problems with known solutions, as the rows of one Stan program.
#pragma once

#include <array>
#include <random>
#include <string>
#include <vector>

#include "support/harness.hpp"

namespace stanpede::testing {

constexpr int kInputs = 3;
using Inputs = std::array<double, kInputs>;

struct Problem {
  int kind;
  Inputs inputs;
  Inputs units;  // a change of each input that changes the solution by about its size
  double size;   // of the solution
  Inputs data{};
};

class Draws {
 public:
  explicit Draws(int seed) : engine_(seed) {}
  double between(double low, double high);
  // Even on the log scale.
  double scale(double low = 1e-9, double high = 1e9);

 private:
  std::mt19937_64 engine_;
};

// `functions` defines `real solved(int kind, array[] real p, data array[] real d)`, by a solver, and `real
// known(...)`, by a formula. Their values and derivatives, to that order, must agree in each problem.
void expect_known_solutions(const std::string& functions, const std::vector<Problem>& problems, Target target,
                            int order, double tolerance);

// The message with which a program of one parameter rejects this point; empty if it does not.
std::string rejection_of(const std::string& program, Target target, double point);

// The program's loop over `rows` runs on lanes and on a GPU's threads, and keeps no tape that grows.
void expect_side_by_side(const std::string& program, int rows);

}  // namespace stanpede::testing
