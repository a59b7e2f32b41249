// Second and third derivatives through each construct, on every target.
#include <gmock/gmock.h>

#include <cmath>

#include "support/harness.hpp"

namespace stanpede::testing {
namespace {

using Vector = std::vector<double>;

Vector joined(Vector front, const Vector& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

class ForwardMode : public ::testing::TestWithParam<Target> {
 protected:
  static Subject subject(const std::string& statements, const std::string& functions) {
    return {"functions {" + functions + R"(}
      data { array[6] int g; vector[6] y; }
      parameters { vector[4] x; }
      model {)" +
                statements + "}",
            R"({"g": [2, 1, 2, 4, 3, 2], "y": [0.5, -1, 2, 0, 1.5, 3]})", GetParam()};
  }

  // Holds the first elements of `actual` against central differences of `f` along `direction`.
  template <typename Function>
  void expect_differences(const Vector& actual, const Vector& direction, const Function& f) const {
    constexpr double kStep = 1e-5;
    const auto moved = [&](double by) {
      Vector there = point;
      for (size_t k = 0; k < direction.size(); ++k) there[k] += by * direction[k];
      return f(there);
    };
    const Vector above = moved(kStep), below = moved(-kStep);
    ASSERT_GE(actual.size(), direction.size());
    for (size_t k = 0; k < direction.size(); ++k) {
      const double slope = (above[k] - below[k]) / (2 * kStep);
      EXPECT_NEAR(actual[k], slope, 1e-7 * (1 + std::fabs(slope))) << k;
    }
  }

  void expect_derivatives(const std::string& statements, const std::string& functions = "") const {
    SCOPED_TRACE(statements);
    const Subject model = subject(statements, functions);
    expect_differences(model.hessian_times(point, first), first,
                       [&](const Vector& at) { return model.evaluate(at).gradient; });
    if (GetParam() >= Target::Cpu) return;
    const Vector third =
        model.evaluate_along(joined(joined(point, first), joined(second, Vector(4)))).gradient;
    expect_differences(third, second, [&](const Vector& at) { return model.hessian_times(at, first); });
  }

  Vector point{0.3, -0.7, 1.1, 0.2};
  Vector first{0.5, 1, -0.8, 0.3};
  Vector second{-1, 0.4, 0.6, 0.9};
};

INSTANTIATE_TEST_SUITE_P(, ForwardMode, ::testing::ValuesIn(available_targets()),
                         [](const auto& info) { return name_of(info.param); });

TEST_P(ForwardMode, LoopsAndBranches) {
  expect_derivatives(R"(
    vector[4] v = x;
    for (n in 1:6) v[g[n]] = sin(v[1 + n % 4]) * v[g[n]] + (y[n] > 1 ? x[3] : log1p_exp(v[1]));
    real s = x[1];
    while (s < 5) s = s * 1.5 + square(x[2]);
    vector[2 + (x[3] > 0)] w = head(v, 2 + (x[3] > 0)) * s;
    for (n in 1:6) target += log_sum_exp(w[1:min(g[n], size(w))]) * sin(0.01 * target());)");
}

TEST_P(ForwardMode, WhatIsNotUsedAddsNothing) {
  expect_derivatives(R"(
    vector[4] logs = log(x .* [1, 1, 0, 1]');
    for (n in 1:6) target += sqrt(abs(y[n]) * exp(x[g[n]])) + (x[g[n]] > 0 && g[n] != 3 ? logs[g[n]] : x[1]^3);)");
}

TEST_P(ForwardMode, RecursionAndPartialSums) {
  expect_derivatives("target += reduce_sum(part, g, 1, x) + sum(halved(x, 3).1); add_lp(x[2], 2);", R"(
    tuple(vector, int) halved(vector v, int depth) {
      if (depth == 0) return (v, 0);
      tuple(vector[size(v) - 1], int) inner = halved(inv_logit(v[2:]) * v[1], depth - 1);
      return (append_row(inner.1, lgamma(2 + v[1])), inner.2 + 1);
    }
    real part(array[] int g, int start, int end, vector x) { return poisson_log_lpmf(g | x[g] * x[1]); }
    void add_lp(real a, int depth) { a ~ student_t(3, 1, 2); if (depth > 0) add_lp(a * a, depth - 1); })");
}

// The search for a root is lowered for no derivative, and its comparisons of the time are among the switches.
TEST(ForwardModeInSolvers, SwitchesInDetachedCode) {
  const Subject model(R"(
    functions {
      real level(real t, real a, int depth) {
        if (depth > 0) return level(t, a, depth - 1);
        return inv(t + a) > 0.5 ? a : 2 * a;
      }
      vector line(vector z, real t, real a) { return z - level(t, a, 2); }
      vector rate(real t, vector z, real a) { return (solve_newton(line, [1]', t, a) + level(t, a, 2)) / 2; }
    }
    parameters { real a; }
    model { target += ode_rk45(rate, [0]', 0, {1.0}, a)[1, 1]; })",
                      "", Target::Cpu);
  // The switch is at 2 - a, so the log density is a^2.
  EXPECT_NEAR(model.evaluate({1.3}).gradient[0], 2.6, 1e-6);
  EXPECT_NEAR(model.hessian_times({1.3}, {1})[0], 2, 1e-6);
}

TEST(ForwardModeInSolvers, AFunctionThatCallsItselfThroughAnIntegrator) {
  const Subject model(R"(
    functions {
      vector rate(real t, vector z, real a, int depth) {
        return depth == 0 ? -a * z : ode_rk45(rate, z, 0, {1.0}, a, depth - 1)[1];
      }
    }
    parameters { real a; }
    model { target += log(ode_rk45(rate, [1]', 0, {1.0}, a, 1)[1, 1]); })",
                      "", Target::Cpu);
  EXPECT_NEAR(model.evaluate({0.4}).gradient[0], -std::exp(-0.4), 1e-5);
}

TEST(ForwardModeInSolvers, AFunctionThatCallsItselfThroughARoot) {
  const Subject model(R"(
    functions {
      vector halve(vector z, real a, int depth) {
        return z^2 - (depth == 0 ? [a]' : solve_newton(halve, [1]', a, depth - 1));
      }
    }
    parameters { real a; }
    model { target += solve_newton(halve, [1]', a, 1)[1]; })",
                      "", Target::Reference);
  EXPECT_NEAR(model.evaluate({2}).gradient[0], 0.25 * std::pow(2, -0.75), 1e-9);
  EXPECT_NEAR(model.hessian_times({2}, {1})[0], -0.1875 * std::pow(2, -1.75), 1e-9);
}

}  // namespace
}  // namespace stanpede::testing
