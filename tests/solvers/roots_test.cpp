// The root finders, on systems whose unknowns and residuals have any scale.
#include <gtest/gtest.h>

#include <cmath>

#include "solvers/problems.hpp"

namespace stanpede::testing {
namespace {

// The unknowns are in units of d[1] and d[2], and the residuals in units of d[3] and its reciprocal.
constexpr const char* kSystems = R"(
  vector residuals(vector x, int kind, array[] real p, data array[] real d) {
    real u = x[1] / d[1];
    real v = x[2] / d[2];
    vector[2] r;
    if (kind == 1) r = [u + v - p[1], u - p[2] * v]';
    else if (kind == 2) r = [(p[1] - u) * (p[2] - u) - p[3] * u, v - u * u]';
    else if (kind == 3) r = [exp(u + v) - p[1], exp(u - v) - p[2]]';
    else if (kind == 4) r = [atan(u - 20 * p[1]), (v - p[2]) ^ 3 + v - p[2] + u - 20 * p[1]]';
    else if (kind == 5) r = [10 * (v - u * u), p[1] - u]';
    else if (kind == 6) r = [u ^ 3 - p[1], log(v * u) - p[2]]';
    else r = [u + v ^ 3 - p[1], p[2] * v]';
    return r .* [d[3], 1 / d[3]]';
  }
  real solved(int kind, array[] real p, data array[] real d) {
    vector[2] guess = kind == 5 ? [-1.2 * d[1], d[2]]' : rep_vector(kind == 6 || kind == 7, 2);
    vector[2] x = solve_newton(residuals, guess, kind, p, d);
    return x[1] / d[1] + 2 * x[2] / d[2];
  }
  real known(int kind, array[] real p, data array[] real d) {
    real u = (sum(p) - sqrt(square(sum(p)) - 4 * p[1] * p[2])) / 2;
    if (kind == 1) return p[1] * (p[2] + 2) / (1 + p[2]);
    if (kind == 2) return u + 2 * u * u;
    if (kind == 3) return 1.5 * log(p[1]) - 0.5 * log(p[2]);
    if (kind == 4) return 20 * p[1] + 2 * p[2];
    if (kind == 5) return p[1] + 2 * square(p[1]);
    if (kind == 6) return cbrt(p[1]) + 2 * exp(p[2]) / cbrt(p[1]);
    return p[1];
  })";

std::vector<Problem> systems(int each) {
  Draws draws(17);
  std::vector<Problem> problems;
  for (int k = 0; k < 7 * each; ++k) {
    problems.push_back({.kind = 1 + (k % 7),
                        .inputs = {draws.scale(0.3, 3), draws.scale(0.3, 3), draws.scale(0.3, 3)},
                        .units = {1, 1, 1},
                        .size = 1,
                        .data = {draws.scale(), draws.scale(), draws.scale()}});
  }
  return problems;
}

TEST(Roots, AreExactAtAnyScale) {
  for (const Target target : available_targets())
    expect_known_solutions(kSystems, systems(20), target, 1, 1e-12);
}

TEST(Roots, HaveHigherDerivatives) {
  expect_known_solutions(kSystems, systems(2), Target::Cpu, 2, 1e-11);
  expect_known_solutions(kSystems, systems(1), Target::Optimised, 3, 1e-10);
}

// An equation in x and p, which are both real.
std::string program_of(const std::string& residual, const std::string& guess) {
  return "functions { vector f(vector v, real p) { real x = v[1]; return [" + residual + "]'; } }" +
         "parameters { real p; } model { target += solve_powell(f, [" + guess + "]', p)[1]; }";
}

TEST(Roots, AreFoundFromPoorGuessesAndThroughRounding) {
  struct Case {
    const char* residual;
    const char* guess;
    double root, derivative, tolerance = 1e-12;
  };
  for (const Case& one : std::vector<Case>{{"x * x - 2 * p", "0", 2, 0.5},
                                           {"sqrt(x) - p", "0", 4, 4},
                                           {"inv_logit(x) - p / 8", "12", -std::log(3), 2.0 / 3},
                                           {"exp(x) - 1e9 * p", "0", std::log(2e9), 0.5},
                                           {"x / (1 + x) - p / 8", "50", 1.0 / 3, 2.0 / 9},
                                           {"1e-9 * atan(x - 1e9 - 15 * p)", "1e9", 1e9 + 30, 15},
                                           {"(1e8 + x) - 1e8 - 0.15 * p", "0", 0.3, 0.15, 1e-7},
                                           {"exp(x) - 1 - 1e-9 * p", "0", 2e-9, 1e-9, 1e-6}}) {
    SCOPED_TRACE(one.residual);
    const Evaluation found =
        Subject(program_of(one.residual, one.guess), "{}", Target::Optimised).evaluate({2});
    ASSERT_EQ(found.rejection, "");
    EXPECT_NEAR(found.log_density / one.root, 1, one.tolerance);
    EXPECT_NEAR(found.gradient[0] / one.derivative, 1, one.tolerance);
  }
}

TEST(Roots, ASmallResidualIsNoRoot) {
  for (const char* residual :
       {"1e-12 * (x * x + p)", "x * x + 1e-18 * p", "1e-9 * p", "p * exp(-x)", "p / x",
        "1e-9 * (x + (x > 0 ? p : -p))", "1e-9 * (square(x - 1e9) + p)", "log(-p * x)"}) {
    EXPECT_NE(rejection_of(program_of(residual, "1"), Target::Optimised, 2).find("no root was found"),
              std::string::npos)
        << residual;
  }
  for (const Target target : available_targets())
    EXPECT_NE(rejection_of(program_of("1e-12 * (x * x + p)", "1"), target, 2), "") << name_of(target);
}

TEST(Roots, ASingularRootHasNoDerivative) {
  EXPECT_NE(rejection_of(program_of("x ^ 3 - p", "0"), Target::Cpu, 0).find("singular"), std::string::npos);
}

TEST(Roots, ShowTheirSwitchesToAnIntegral) {
  const Evaluation found = Subject(R"(
    functions {
      vector gap(vector y, real x, real p) { return 2 * y - (x < p ? 6 : 2); }
      real f(real x, real xc, array[] real p, array[] real r, array[] int i) { return solve_newton(gap, [0]', x, p[1])[1]; }
    }
    parameters { real p; }
    model { target += integrate_1d(f, 0, 3, {p}, {0.0}, {0}); })",
                                   "{}", Target::Cpu)
                               .evaluate({2});
  ASSERT_EQ(found.rejection, "");
  EXPECT_NEAR(found.log_density, 7, 1e-10);
  EXPECT_NEAR(found.gradient[0], 2, 1e-10);
}

TEST(Roots, RunSideBySide) {
  expect_side_by_side(R"(
    functions {
      vector binding(vector x, real total, real affinity) {
        return [x[1] + x[2] - total, affinity * x[1] * (1 - x[2]) - x[2]]';
      }
    }
    data { int N; }
    transformed data { vector[N] totals = linspaced_vector(N, 0.1, 5); }
    parameters { vector<lower=0>[N] affinity; }
    model { for (n in 1:N) 0.5 ~ normal(solve_newton(binding, [0, 0]', totals[n], affinity[n])[2], 0.1); })",
                      4000);
}

}  // namespace
}  // namespace stanpede::testing
