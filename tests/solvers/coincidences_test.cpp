// The integrators, where switches and events fall on one moment although each has a parameter of its own.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "solvers/integrators.hpp"

namespace stanpede::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

constexpr int kKinds = 3;

// p[1] and p[2] are equal: two lags, two thresholds of one state, or the rates of two states. Where they are
// zero, a fixed switch and an output time fall on the same moment too. p[3] is an amount of zero.
constexpr const char* kCoinciding = R"(
  vector rate(real t, vector y, int kind, array[] real p, data array[] real d) {
    real a = d[1];
    real gain = 1 + p[3] / a;
    real fixed = 4 * (t > d[2]);
    if (kind == 1) return a / d[2] * [(t > d[2] + p[1]) * gain * t / d[2], 2 * (t >= d[2] + p[2]), fixed]';
    if (kind == 2) return a / d[2] * [gain, (y[1] > a + p[1]) * y[1] / a, 2 * (y[1] > a + p[2]) + fixed]';
    return a / d[2] * [1 + p[1] / a, 1 + p[2] / a, gain * (y[1] > a) + 2 * (y[2] > a) + fixed]';
  }
  vector start(array[] real p) { return [0, 0, 0]'; }
  real known(int kind, array[] real p, data array[] real d) {
    real gain = 1 + p[3] / d[1];
    real u = 1 + p[1] / d[kind == 1 ? 2 : 1];
    real v = 1 + p[2] / d[kind == 1 ? 2 : 1];
    if (kind == 1) return d[1] * (8 + gain * (9 - u * u) / 2 + 2 * (3 - v));
    if (kind == 2) return d[1] * (8 + 3 * gain + gain * (9 - square(u / gain)) / 2 + 2 * (3 - v / gain));
    return d[1] * (8 + 3 * (u + v) + gain * (3 - 1 / u) + 2 * (3 - 1 / v));
  })";

std::vector<Problem> systems(int each) {
  Draws draws(11);
  std::vector<Problem> problems;
  for (int k = 0; k < kKinds * each; ++k) {
    const int kind = 1 + (k % kKinds), round = k / kKinds;
    const double amount = round < 2 ? 1 : draws.scale(), time = round < 2 ? 1 : draws.scale();
    const double unit = kind == 1 ? time : amount, both = round % 2 * draws.between(-0.3, 0.3) * unit;
    problems.push_back({kind, {both, both, 0}, {unit, unit, amount}, amount, {amount, time, 0}});
  }
  return problems;
}

class Coincidences : public ::testing::TestWithParam<Solver> {};

TEST_P(Coincidences, MoveEachWithItsOwnParameter) {
  expect_known_gradients(GetParam(), kCoinciding, systems(1), systems(20), GetParam().allowed_between_events);
}

INSTANTIATE_TEST_SUITE_P(Each, Coincidences, ::testing::ValuesIn(kSolvers),
                         [](const auto& info) { return info.param.name; });

TEST(Coincidence, HasSecondDerivatives) {
  for (const Solver& solver : {kSolvers[0], kSolvers[4]})
    expect_known_solutions(functions_of(solver, kCoinciding), systems(8), Target::Cpu, 2,
                           solver.allowed_between_events);
}

Evaluation at_zero(const std::string& rate, const std::string& times, int parameters) {
  return Subject("functions { vector f(real t, vector y, vector p) { return [" + rate + "]'; } }" +
                     "parameters { vector[" + std::to_string(parameters) + "] p; }" +
                     "model { target += sum(ode_rk45(f, [0]', 0, " + times + ", p)[:, 1]); }",
                 "{}", Target::Optimised)
      .evaluate(std::vector<double>(parameters));
}

TEST(Coincidence, LeavesTheValueAlone) {
  const Evaluation found = at_zero("1e3 * (t > 1 + p[1]) - 1e3 * (t > 1 + p[2])", "{2}", 2);
  EXPECT_EQ(found.log_density, 0);
  EXPECT_THAT(found.gradient, Pointwise(DoubleNear(1e-6), std::vector{-1e3, 1e3}));
}

TEST(Coincidence, HasTheDerivativeOfOneSideAtAKink) {
  EXPECT_THAT(at_zero("t > 1 + p[1] && t > 1 + p[2]", "{2}", 2).gradient,
              ::testing::UnorderedElementsAre(DoubleNear(-1, 1e-9), DoubleNear(0, 1e-9)));
}

TEST(Coincidence, MayBeOfManyLags) {
  for (const int count : {12, 40}) {
    const std::string weights = "linspaced_vector(rows(p), 1, rows(p))";
    const Evaluation found = at_zero("dot_product(" + weights + ", ceil((t - 1 - p) / 9))", "{2}", count);
    for (int k = 0; k < count; ++k) EXPECT_NEAR(found.gradient.at(k), -1 - k, 1e-6 * (1 + k)) << count;
  }
}

// The first output is p[1] + 1, where the rate is 1 until a switch. Many inputs bring in reverse mode.
TEST(Coincidence, MayBeOfASwitchAndAnOutputTime) {
  for (const int count : {1, 40}) {
    EXPECT_NEAR(at_zero("t > 1 + p[1] ? 5 : 1", "{1 + p[1], 2}", count).gradient.at(0), 1 - 4, 1e-8);
    EXPECT_NEAR(at_zero("t > 1 ? 5 : 1", "{1, 1 + p[1], 2}", count).gradient.at(0), 1, 1e-8);
  }
}

}  // namespace
}  // namespace stanpede::testing
