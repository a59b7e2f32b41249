#include "solvers/integrators.hpp"

#include <gtest/gtest.h>

namespace stanpede::testing {
namespace {

const std::string kControls = "0, {d[2], 3 * d[2]}, 1e-7, 1e-7 * d[1], 10000, kind, p, d)";

// The rate sees its first state through the algebraic variable.
constexpr const char* kWithTotal = R"(
  vector with_total(real t, vector y, vector slope, int kind, array[] real p, data array[] real d) {
    int n = rows(y) - 1;
    vector[n] state = n == 2 ? [y[3] - y[2], y[2]]' : [y[n + 1] - y[2] - y[3], y[2], y[3]]';
    return append_row(rate(t, state, kind, p, d) - slope[1:n], y[n + 1] - sum(y[1:n]));
  })";

}  // namespace

const std::vector<Solver> kSolvers = {
    {"ode_rk45_tol", "sum(ode_rk45_tol(rate, start(p), " + kControls + "[2])", true},
    {"ode_ckrk_tol", "sum(ode_ckrk_tol(rate, start(p), " + kControls + "[2])"},
    {"ode_bdf_tol", "sum(ode_bdf_tol(rate, start(p), " + kControls + "[2])"},
    {"ode_adjoint_tol_ctl",
     "sum(ode_adjoint_tol_ctl(rate, start(p), 0, {d[2], 3 * d[2]}, 1e-7, rep_vector(1e-7 * d[1], n), 1e-7, "
     "rep_vector(1, n), 1e-7, 1, 10000, 100, 1, 2, 2, kind, p, d)[2])"},
    {"dae_tol",
     "dae_tol(with_total, append_row(start(p), sum(start(p))), append_row(rate(0, start(p), kind, p, d), "
     "0), " +
         kControls + "[2, n + 1]",
     false, 1e-5}};

std::string functions_of(const Solver& solver, const std::string& system) {
  return system + kWithTotal +
         "real solved(int kind, array[] real p, data array[] real d) { int n = rows(start(p)); return " +
         solver.call + "; }";
}

void expect_known_gradients(const Solver& solver, const std::string& system, const std::vector<Problem>& few,
                            const std::vector<Problem>& many, double tolerance) {
  for (const Target target : available_targets()) {
    if (target == Target::Cpu || solver.runs_on_gpus)
      expect_known_solutions(functions_of(solver, system), target < Target::Cpu ? few : many, target, 1,
                             tolerance);
  }
}

std::string program_of(const std::string& rate, const std::string& solver) {
  return "functions { vector f(real t, vector y, real c) { return [" + rate + "]'; } }" +
         "parameters { real c; } model { target += " + solver + "(f, [0, 0]', 0, {1, 3}, c)[2, 2]; }";
}

void expect_solution(const std::string& rate, double c, double value, double slope, double tolerance) {
  const Evaluation found = Subject(program_of(rate), "{}", Target::Optimised).evaluate({c});
  ASSERT_EQ(found.rejection, "") << rate;
  EXPECT_NEAR(found.log_density, value, tolerance) << rate;
  EXPECT_NEAR(found.gradient.at(0), slope, tolerance) << rate;
}

}  // namespace stanpede::testing
