// Each integrator, for systems whose rates change their form.
#pragma once

#include <string>
#include <vector>

#include "solvers/problems.hpp"

namespace stanpede::testing {

constexpr double kAllowed = 1e-6;  // ten times the tolerance that the calls ask for

struct Solver {
  std::string name;
  std::string call;
  bool runs_on_gpus = false;
  // Where events lie very close together. A DAE's algebraic variable then has its slope from a difference
  // over a very short step.
  double allowed_between_events = kAllowed;
};

extern const std::vector<Solver> kSolvers;

// `system` defines `vector rate(t, y, kind, p, d)`, `vector start(p)` and `real known(kind, p, d)`. Amounts
// are about d[1], and times about d[2]. This adds `solved`: the sum of the states at the time 3 * d[2].
std::string functions_of(const Solver& solver, const std::string& system);

// On each target that the solver is tested on. The interpreters take the few problems.
void expect_known_gradients(const Solver& solver, const std::string& system, const std::vector<Problem>& few,
                            const std::vector<Problem>& many, double tolerance = kAllowed);

// The last of two states at the time 3, from a start of zero. The rate may hold t, y and the parameter c.
std::string program_of(const std::string& rate, const std::string& solver = "ode_rk45");

void expect_solution(const std::string& rate, double c, double value, double slope, double tolerance);

}  // namespace stanpede::testing
