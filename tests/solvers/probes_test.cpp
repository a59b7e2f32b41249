// The integrators, on what lies between the stages of a long step: brief visits beyond a threshold, and
// pulses.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "solvers/integrators.hpp"

namespace stanpede::testing {
namespace {

constexpr int kKinds = 4;

// Nothing makes the steps short. Two states are polynomials, which peak p[1] and p[2] beyond their thresholds
// (kind 1). A function of the time does the same (2). A dose has the shape of a normal density (3), or after
// a lag that of Weibull's (4). p[3] is an amount.
constexpr const char* kBrief = R"(
  vector rate(real t, vector y, int kind, array[] real p, data array[] real d) {
    real s = t / d[2];
    real inflow;
    if (kind == 1) {
      inflow = 50 * (y[1] / d[1] > 1.64736 - p[1]) + 30 * (y[2] / d[1] < p[2] - 4.41) + (y[1] / d[1] < -2.65);
      inflow -= (y[1] / d[1] < -2.66);
      return [d[1] * (2.4 - 2 * s - 0.4 * (s - 1.2) ^ 3), d[1] * (2 * s - 4.2), p[3] * inflow]' / d[2];
    }
    if (kind == 2) inflow = 20 * (exp(-s / 2) - exp(-s) > 0.25 - p[1]);
    else if (kind == 3) inflow = exp(-0.5 * square((s - p[1]) / p[2])) / (p[2] * sqrt(2 * pi()));
    else inflow = s > p[1] ? 3 / p[2] * square((s - p[1]) / p[2]) * exp(-((s - p[1]) / p[2]) ^ 3) : 0;
    return [0, 0, p[3] * inflow * (kind == 2 ? 1 : s)]' / d[2];
  }
  vector start(array[] real p) { return [0, 0, 0]'; }
  real known(int kind, array[] real p, data array[] real d) {
    if (kind == 1) return d[1] * (1.64736 - 4.28976 - 3.6) + p[3] * (100 * sqrt(5 * (sqrt(1 + 0.4 * p[1]) - 1)) + 60 * sqrt(p[2]));
    if (kind == 2) return p[3] * 40 * log((0.5 + sqrt(p[1])) / (0.5 - sqrt(p[1])));
    return p[3] * (p[1] + (kind == 4) * p[2] * tgamma(4.0 / 3));
  })";

std::vector<Problem> systems(int each) {
  Draws draws(13);
  std::vector<Problem> problems;
  for (int k = 0; k < kKinds * each; ++k) {
    const int kind = 1 + (k % kKinds);
    const double amount = draws.scale(), time = draws.scale(), width = draws.scale(1e-4, 1e-3);
    const double first = kind <= 2 ? draws.scale(1e-5, 1e-3) : draws.between(0.1, 2.9);
    const double unit = kind <= 2 ? first : width;
    problems.push_back({kind, {first, width, amount}, {unit, width, amount}, amount, {amount, time, 0}});
  }
  return problems;
}

class Probes : public ::testing::TestWithParam<Solver> {};

TEST_P(Probes, FindBriefVisitsAndPulses) {
  expect_known_gradients(GetParam(), kBrief, systems(1), systems(15), GetParam().allowed_between_events);
}

INSTANTIATE_TEST_SUITE_P(Each, Probes, ::testing::ValuesIn(kSolvers),
                         [](const auto& info) { return info.param.name; });

TEST(Pulse, HasSecondDerivatives) {
  expect_known_solutions(functions_of(kSolvers[0], kBrief), systems(4), Target::Cpu, 2, kAllowed);
}

TEST(Pulse, IsFoundHoweverItIsWritten) {
  const double root_pi = std::sqrt(std::numbers::pi);
  const struct {
    const char* shape;
    double area;
  } pulses[] = {{"1e3 * exp(-square((t - 2.1) / 0.001))", root_pi},
                {"1e3 * exp(-square((y[1] - 2.1) / 0.001))", root_pi},
                {"1e3 * 2 ^ -square((t - 2.1) / 0.001)", root_pi / std::sqrt(std::numbers::ln2)},
                {"exp(gamma_lpdf(t + 0.1 | 2.1e6, 1e6))", 1},
                {"1e7 / square(1 + square((t - 2.1) * 1e7))", std::numbers::pi / 2},
                {"500 * (tanh(1e5 * (t - 2.1)) - tanh(1e5 * (t - 2.101)))", 1},
                {"1e3 * inv_logit(1e5 * (y[1] - 2.1)) * inv_logit(1e5 * (2.101 - y[1]))", 1},
                {"t > 2.1 ? 2e4 * (exp(-1e4 * (t - 2.1)) - exp(-2e4 * (t - 2.1))) : 0", 1},
                {"10 * exp(von_mises_lpdf(10 * t | 3, 1e4))", 5},
                {"1e3 * square(sin(pi() * t)) ^ 1e6", 3 / root_pi * (1 - 1.25e-7)}};
  for (const auto& [shape, area] : pulses)
    expect_solution(std::string("1, c * (") + shape + ")", 2, 2 * area, area, 1e-4);
}

TEST(Visit, IsFoundBesideOtherThresholds) {
  // The first state peaks at 1.44, and two thresholds that it never reaches come nearer all the time.
  expect_solution("2.4 - 2 * t, 0.01 * (y[1] > c) + (y[1] + 3 * t > 7.3) + (y[1] - 20 * t < -61.801)",
                  1.44 - 1e-4, 2e-4, -1, 1e-6);
  // The threshold comes to the state, in each of 10 periods.
  const double c = 1 - 1e-4;
  expect_solution("0, 0.01 * (y[1] + c < sin(20 * t))", c, 0.01 * std::acos(c),
                  -0.01 / std::sqrt(1 - (c * c)), 1e-6);
}

// A limit of a few steps for each pulse holds.
TEST(Pulse, TakesFewSteps) {
  EXPECT_EQ(
      rejection_of(
          "functions { vector f(real t, vector y, real c) { return [c * exp(-square((t - 5) / 0.001))]'; } }"
          "parameters { real c; } model { target += ode_rk45_tol(f, [0]', 0, {24}, 1e-6, 1e-6, 70, c)[1, 1]; "
          "}",
          Target::Optimised, 1e3),
      "");
}

}  // namespace
}  // namespace stanpede::testing
