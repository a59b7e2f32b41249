// The integrators, on systems whose rates change their form where the state crosses a level.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "solvers/integrators.hpp"

namespace stanpede::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

constexpr int kKinds = 5;

// An amount starts at p[2] and changes at the rate p[1]. p[3] is a level below that start. Amounts are about
// d[1], and times about d[2]. The solution is the sum of both states at the time 3 * d[2].
constexpr const char* kLevels = R"(
  vector rate(real t, vector y, int kind, array[] real p, data array[] real d) {
    real unit = d[1] / d[2];
    if (kind == 1) return [y[1] > p[3] ? -p[1] * y[1] : -d[3] * unit, y[1] / d[2]]';
    if (kind == 2) return [-p[1] * d[1], floor(y[1] / p[3]) * unit]';
    if (kind == 3) return [-p[1] * d[1] * (y[1] > 0), p[1] * d[1] * (y[1] > 0) - p[3] / d[1] / d[2] * y[2]]';
    if (kind == 4) return [-p[1] * fmax(y[1], p[3]), 0]';
    return [-p[1] * y[1], step(p[3] * t / d[2] - y[1]) * unit]';
  }
  vector start(array[] real p) { return [p[2], 0]'; }
  // The integral of floor from 0 to x.
  real stairs(real x) { return floor(x) * (x - (floor(x) + 1) / 2); }
  real known(int kind, array[] real p, data array[] real d) {
    real a = p[1] * d[2];
    real x = p[2] / d[1];
    real c = p[3] / d[1];
    real rest = 3 - log(x / c) / a;
    if (kind == 1) return d[1] * (c - d[3] * rest + (x - c) / a + c * rest - d[3] * square(rest) / 2);
    if (kind == 2) return d[1] * (x - 3 * a + c / a * (stairs(x / c) - stairs((x - 3 * a) / c)));
    if (kind == 3) return d[1] * a / c * expm1(c * x / a) * exp(-3 * c);
    if (kind == 4) return d[1] * c * (1 - a * rest);
    return d[1] * (x * exp(-3 * a) + 3 - lambert_w0(a * x / c) / a);
  })";

std::vector<Problem> systems(int each) {
  Draws draws(7);
  std::vector<Problem> problems;
  for (int k = 0; k < kKinds * each; ++k) {
    const double amount = draws.scale(), time = draws.scale();
    problems.push_back({.kind = 1 + (k % kKinds),
                        .inputs = {draws.between(0.7, 1.5) / time, draws.between(1, 2) * amount,
                                   draws.between(0.3, 0.9) * amount},
                        .units = {1 / time, amount, amount},
                        .size = amount,
                        .data = {amount, time, draws.between(0.1, 3)}});
  }
  return problems;
}

class Events : public ::testing::TestWithParam<Solver> {};

TEST_P(Events, MoveWithTheParameters) {
  expect_known_gradients(GetParam(), kLevels, systems(1), systems(40));
}

INSTANTIATE_TEST_SUITE_P(Each, Events, ::testing::ValuesIn(kSolvers),
                         [](const auto& info) { return info.param.name; });

// For a Hessian, the other solvers take the same paths as these.
TEST(Event, HasSecondDerivatives) {
  for (const Solver& solver : {kSolvers[0], kSolvers[2], kSolvers[4]})
    expect_known_solutions(functions_of(solver, kLevels), systems(10), Target::Cpu, 2, kAllowed);
}

TEST(Event, HasThirdDerivatives) {
  expect_known_solutions(functions_of(kSolvers[0], kLevels), systems(1), Target::Optimised, 3, 10 * kAllowed);
}

TEST(Event, IsFoundHoweverItIsWritten) {
  // The first state is c * t, and the second grows once that passes 1.
  for (const char* rate : {"y[1] > 1", "1 - int_step(1 - y[1])", "fdim(y[1], 1) > 0", "fmin(trunc(y[1]), 1)",
                           "((y[1] > 1) - (y[1] < 1) + 1) / 2.0", "sort_indices_desc([1, y[1]])[1] - 1",
                           "t > 0.1 && t * y[1] > t"})
    expect_solution(std::string("c, ") + rate, 0.8, 3 - (1 / 0.8), 1 / 0.64, 1e-8);
  expect_solution("c, (1 + abs(y[1] - 1) / (y[1] - 1)) / 2", 0.8, 3 - (1 / 0.8), 1 / 0.64, 1e-4);
}

TEST(Event, MayFallOnAnOutputTimeOrOnTheStart) {
  expect_solution("c, y[1] > 1", 1, 2, 1, 1e-8);
  expect_solution("c, y[1] > 0 ? c : -5", 2, 6, 3, 1e-8);
  expect_solution("c * t, y[1] > 0 ? c : -5", 2, 6, 3, 1e-8);
}

// The state is above the level for a small part of one step.
TEST(Event, IsFoundBetweenStages) {
  const double c = 1.44 - 1e-4;
  expect_solution("2.4 - 2 * t, 0.01 * (y[1] > c)", c, 2e-4, -1, 1e-6);
}

TEST(Event, IsFoundInARecursiveFunction) {
  const Subject subject(R"(
    functions {
      real levels(real x, int n);
      real levels(real x, int n) { return n == 0 ? 0 : (x > n) + levels(x, n - 1); }
      vector f(real t, vector y, real c, int n) { return [c, levels(y[1], n)]'; }
    }
    parameters { real c; }
    model { target += ode_rk45(f, [0, 0]', 0, {3}, c, 100)[1, 2]; })",
                        "{}", Target::Optimised);
  EXPECT_THAT(subject.evaluate({0.8}).gradient, Pointwise(DoubleNear(1e-8), std::vector{3 / 0.64}));
}

TEST(Event, InARateThatSolvesItselfIsRefused) {
  const auto compile = [] {
    Subject(R"(
      functions {
        vector f(real t, vector y, real c, int depth) {
          return depth == 0 ? (y[1] > c) * y : ode_rk45(f, y, 0, {1}, c, depth - 1)[1];
        }
      }
      parameters { real c; }
      model { target += ode_rk45(f, [1]', 0, {1}, c, 1)[1, 1]; })",
            "{}", Target::Reference)
        .evaluate({0.5});
  };
  EXPECT_THAT(compile, ::testing::ThrowsMessage<std::exception>(HasSubstr("calls itself through a solver")));
}

// The steps that follow an event, a start or an output time move with it, but only as far as a fixed switch.
TEST(Event, DoesNotMoveALaterSwitchInTime) {
  const auto curvature = [](const std::string& start, const std::string& first_time) {
    const Subject subject(
        "functions { vector f(real t, vector y, real c) { return [c, (y[1] > 1) + (t > 2.5) * t]'; } }"
        "parameters { real c; } model { target += square(ode_rk45(f, [0, 0]', " +
            start + ", {" + first_time + ", 3}, c)[2, 2]); }",
        "{}", Target::Optimised);
    return subject.hessian_times({0.8}, {1}).at(0);
  };
  // The solution is 4.375 - start - 1 / c.
  EXPECT_NEAR(curvature("0", "2 * c"), 2 * (std::pow(0.8, -4) - (3.125 * 2 / 0.512)), 1e-6);
  EXPECT_NEAR(curvature("c", "1"), 2 * (std::pow(0.5625, 2) - (2.325 * 2 / 0.512)), 1e-6);
}

// The second state slides along 1e-10 for as long as the first feeds it. Such jumps may cost up to 1e-6.
TEST(Sliding, IsHarmlessWhereTheJumpIsSlight) {
  const Subject subject(R"(
    functions {
      vector f(real t, vector y, real k) {
        vector[2] flow = [y[1] > 1e-10 ? k * y[1] : 0, y[2] > 1e-10 ? 9 * y[2] : 0]';
        return [-flow[1], flow[1] - flow[2], y[1]]';
      }
    }
    parameters { real k; }
    model { target += ode_bdf(f, [1, 0, 0]', 0, {30}, k)[1, 3]; })",
                        "{}", Target::Cpu);
  EXPECT_THAT(subject.evaluate({3}).gradient, Pointwise(DoubleNear(1e-7), std::vector{-1.0 / 9}));
}

TEST(Sliding, IsRejectedWhereDerivativesAreWanted) {
  for (const char* solver : {"ode_rk45", "ode_bdf"}) {
    EXPECT_THAT(rejection_of(program_of("y[1] > c ? -2 : 1, y[1]", solver), Target::Cpu, 0.5),
                HasSubstr("switches back and forth without end at time 0.5"));
  }
}

TEST(Sliding, IsFollowedByAnExplicitMethodForValuesAlone) {
  const Subject subject(R"(
    functions { vector f(real t, vector y) { return [y[1] > 0.5 ? -2 : 1]'; } }
    parameters { real c; }
    model { target += c * ode_rk45_tol(f, [0]', 0, {0.6}, 1e-5, 1e-5, 100000)[1, 1]; })",
                        "{}", Target::Cpu);
  EXPECT_NEAR(subject.evaluate({1}).log_density, 0.5, 5e-3);
}

TEST(Event, InADaesSlopeIsRejectedUnlessItIsAKink) {
  const auto subject = [](const std::string& rate) {
    return Subject("functions { vector F(real t, vector y, vector v, real c) { return [c - t - v[1], " +
                       rate +
                       " - v[2]]'; } } parameters { real c; }"
                       "model { target += dae_tol(F, [0, 0]', [1, 1]', 0, {3}, 1e-8, 1e-8, 1000, c)[1, 2]; }",
                   "{}", Target::Optimised);
  };
  EXPECT_THAT(subject("(v[1] > 0)").evaluate({1}).rejection, HasSubstr("switches on a derivative"));
  EXPECT_THAT(subject("(v[1] > 0) * v[1]").evaluate({1}).gradient,
              Pointwise(DoubleNear(1e-5), std::vector{1.0}));
}

TEST(Kinks, AddNothingToAGradient) {
  const auto whiles = [](const std::string& text) {
    const ir::Program gradient =
        Subject(program_of("c, " + text), "{}", Target::Optimised).optimised_gradient();
    int count = 0;
    ir::walk(*gradient.entry().body,
             [&](const ir::Stmt& stmt) { count += stmt.op == ir::Op::While ? 1 : 0; });
    return count;
  };
  for (const char* rate : {"fmax(y[1], c)", "fmin(fmax(y[1], 0), c)", "abs(y[1] - c)", "fdim(y[1], c)",
                           "y[1] > c ? 2 * (y[1] - c) : 0"})
    EXPECT_EQ(whiles(rate), 1) << rate;
  EXPECT_EQ(whiles("y[1] > 0 && t < c ? y[1] / (c + y[1]) : 0"), whiles("t < c ? y[1] / (c + y[1]) : 0"));
  // The branches within smooth functions are no events. Their one further loop looks for pulses.
  EXPECT_EQ(whiles("inv_logit(y[1] - c) + log1p_exp(y[1]) + pow(y[1], c)"), 2);
}

// The first state decays to its kink, and then crosses it by its own error.
TEST(Kinks, AreNoObstacleToAStateThatSettlesOnOne) {
  for (const char* solver : {"ode_rk45", "ode_bdf"}) {
    const Subject subject(program_of("(y[1] > c ? 300 : 500) * (c - y[1]), square(y[1])", solver), "{}",
                          Target::Cpu);
    EXPECT_NEAR(subject.evaluate({2}).gradient.at(0), 4 * (3 - (1.5 / 500)), 1e-3) << solver;
  }
}

// The two states that are compared differ only by rounding, so the chords cross the kink at no angle.
TEST(Kinks, AreNoObstacleToAStateThatRunsAlongOne) {
  const Subject subject(R"(
    functions {
      vector f(real t, vector y, real c) {
        return [-c * y[1] * (2 + sin(t)), -2 * c * y[2] - sin(t) * y[2] * c, max(y[1:2]) * (2 + sin(t))]';
      }
    }
    parameters { real c; }
    model { target += ode_rk45_tol(f, [1, 1, 0]', 0, {10}, 1e-8, 1e-8, 150, c)[1, 3]; })",
                        "{}", Target::Cpu);
  const double time = 21 - std::cos(10);
  for (int k = 1; k <= 20; ++k) {
    const double c = 0.02 * k, left = std::exp(-c * time);
    EXPECT_THAT(subject.evaluate({c}).gradient,
                Pointwise(DoubleNear(1e-6), std::vector{((time * left) - ((1 - left) / c)) / c}));
  }
}

TEST(Event, LeavesSystemsSideBySide) {
  expect_side_by_side(R"(
    functions { vector f(real t, vector y, real a, real c) { return [y[1] > c ? -a * y[1] : -0.1, y[1]]'; } }
    data { int N; }
    parameters { vector[N] a; real c; }
    model { for (n in 1:N) target += ode_rk45(f, [1, 0]', 0, {1, 2}, a[n], c)[2, 2]; })",
                      200);
}

}  // namespace
}  // namespace stanpede::testing
