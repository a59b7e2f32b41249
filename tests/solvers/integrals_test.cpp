// integrate_1d meets its tolerance, in the derivatives too, or rejects the point.
#include <gtest/gtest.h>

#include <cmath>

#include "solvers/problems.hpp"

namespace stanpede::testing {
namespace {

constexpr double kTolerance = 1.5e-8;  // the default

enum Kind : uint8_t {
  kPeakOnLine = 1,
  kPeakOnFloor,
  kCauchyOnFloor,
  kGammaOnFloor,
  kWeibull,
  kBetaByXc,
  kPowerWithoutXc,
  kHeavyTail,
  kJump,
  kKink,
  kOdd,
  kKinds = kOdd
};

// d[1] scales the integrand.
constexpr const char* kIntegrals = R"(
  real integrand(real x, real xc, array[] real p, array[] real d, array[] int kind) {
    real f;
    if (kind[1] == 1) f = exp(normal_lpdf(x | p[1], p[2]));
    else if (kind[1] == 2) f = 1 / d[2] + exp(-0.5 * square((x - p[1]) / p[2])) / p[2];
    else if (kind[1] == 3) f = 1 / d[2] + p[2] / (square(p[2]) + square(x - p[1]));
    else if (kind[1] == 4) f = 1 / d[2] + exp(d[3] * (log(x / p[1]) + 1 - x / p[1])) / x;
    else if (kind[1] == 5) f = p[1] / p[2] * (x / p[2]) ^ (p[1] - 1) * exp(-(x / p[2]) ^ p[1]);
    else if (kind[1] == 7) f = ((d[2] - x) / d[2]) ^ (p[1] - 1) / d[2];
    else if (kind[1] == 8) f = (x / p[2]) ^ (-1 - p[1]) / p[2];
    else if (kind[1] == 9) f = (x < p[1] ? exp(x / p[2]) : 5 * x / p[1]) / d[2];
    else if (kind[1] == 10) f = exp(-abs(x - p[1]) / p[2]) / p[2];
    else f = sin(x / p[2] - p[1]) / p[2];
    return d[1] * f;
  }
  real two_poles(real x, real xc, array[] real p, array[] real d, array[] int unused) {
    return d[1] * (xc < 0 ? -xc : x - 1) ^ (p[1] - 1) * (xc < 0 ? 2 - x : xc) ^ (p[2] - 1);
  }
  real solved(int kind, array[] real p, data array[] real d) {
    if (kind == 6) return integrate_1d(two_poles, 1, 2, p[1:2], d, {0});
    real a = kind == 1 || kind == 10 ? negative_infinity() : kind == 8 ? p[3] : kind == 11 ? -p[3] : 0;
    real b = kind == 1 || kind == 8 ? positive_infinity() : kind == 7 ? d[2] : p[3];
    return integrate_1d(integrand, a, b, p[1:2], d, {kind});
  }
  real area(int kind, array[] real p, data array[] real d) {
    if (kind == 1) return 1;
    if (kind == 2) return p[3] / d[2] + sqrt(2 * pi());
    if (kind == 3) return p[3] / d[2] + atan((p[3] - p[1]) / p[2]) + atan(p[1] / p[2]);
    if (kind == 4) return p[3] / d[2] + sqrt(2 * pi() / d[3]) * exp(1 / (12 * d[3]));
    if (kind == 5) return 1 - exp(-(p[3] / p[2]) ^ p[1]);
    if (kind == 6) return beta(p[1], p[2]);
    if (kind == 7) return 1 / p[1];
    if (kind == 8) return (p[3] / p[2]) ^ -p[1] / p[1];
    if (kind == 9) return (p[2] * expm1(p[1] / p[2]) + 2.5 * (square(p[3]) / p[1] - p[1])) / d[2];
    if (kind == 10) return 2 - exp((p[1] - p[3]) / p[2]);
    return -2 * sin(p[1]) * sin(p[3] / p[2]);
  }
  real known(int kind, array[] real p, data array[] real d) { return d[1] * area(kind, p, d); })";

Problem draw(Kind kind, Draws& draws) {
  const double size = draws.scale(), unit = draws.scale(), place = unit * draws.between(0.05, 0.95);
  const double width = place * draws.scale(1e-6, 1e-2), shape = draws.scale(0.005, 5);
  Problem problem{kind, {place, width, unit}, {width, width, unit}, size, {size, unit, 0}};
  const auto set = [&](Inputs inputs, Inputs units) { problem.inputs = inputs, problem.units = units; };
  switch (kind) {
    case kPeakOnLine: problem.inputs[0] *= draws.between(0, 1) < 0.5 ? -1 : 1; break;
    case kGammaOnFloor:
      problem.data[2] = draws.scale(1e5, 1e8);
      problem.units[0] = place / std::sqrt(problem.data[2]);
      break;
    case kWeibull: set({shape + 0.1, place, unit}, {shape, place, unit}); break;
    case kBetaByXc: set({shape, draws.scale(0.005, 5), 0}, {shape, 0.005, 1}); break;
    case kPowerWithoutXc: set({shape, 0, 0}, {shape, 1, 1}); break;
    case kHeavyTail: set({shape, place, unit}, {shape, place, unit}); break;
    case kJump: set({place, unit, unit}, {place, unit, unit}); break;
    case kKink: set({place, width, place + (2 * width)}, {width, width, width}); break;
    case kOdd: set({0, unit / 20, place}, {1, unit / 20, unit / 20}); break;
    default: break;
  }
  return problem;
}

std::vector<Problem> integrals(int each) {
  Draws draws(17);
  std::vector<Problem> problems;
  problems.reserve(size_t{kKinds} * each);
  for (int k = 0; k < kKinds * each; ++k)
    problems.push_back(draw(static_cast<Kind>(1 + (k % kKinds)), draws));
  return problems;
}

TEST(Integrals, MeetTheToleranceAtAnyScale) {
  for (const Target target : available_targets())
    expect_known_solutions(kIntegrals, integrals(target < Target::Cpu ? 1 : 24), target, 1, 3 * kTolerance);
}

TEST(Integrals, HaveSecondDerivatives) {
  expect_known_solutions(kIntegrals, integrals(4), Target::Cpu, 2, 10 * kTolerance);
}

TEST(Integrals, HaveThirdDerivativesByLimitsAndSwitches) {
  constexpr const char* kSwitching = R"(
    real integrand(real x, real xc, array[] real p, array[] real d, array[] int unused) {
      return (x < square(p[1]) ? exp(p[1] * x) : x * x) + fmax(x - p[1], 0) * p[1];
    }
    real solved(int kind, array[] real p, data array[] real d) { return integrate_1d(integrand, 0, p[2], p[1:1], d, {0}); }
    real known(int kind, array[] real p, data array[] real d) {
      return expm1(p[1] ^ 3) / p[1] + (p[2] ^ 3 - p[1] ^ 6) / 3 + p[1] * square(p[2] - p[1]) / 2;
    })";
  expect_known_solutions(kSwitching, {{0, {0.7, 1.3, 0}, {1, 1, 1}, 1}}, Target::Optimised, 3, kTolerance);
}

// An integrand in x, xc and the parameter p, which the limits may hold too.
std::string program_of(const std::string& integrand, const std::string& limits) {
  return "functions { real f(real x, real xc, array[] real theta, array[] real r, array[] int i) {"
         "real p = theta[1]; return " +
         integrand + "; } } parameters { real p; } model { target += integrate_1d(f, " + limits +
         ", {p}, {0.0}, {0}); }";
}

TEST(Integrals, TakeAwkwardIntegrands) {
  struct Case {
    const char* integrand;
    const char* limits;
    double value, derivative;  // where p is 2
  };
  for (const Case& one : std::vector<Case>{
           {"0 * p", "0, 1", 0, 0},
           {"(p - 2) * sqrt(x)", "0, 1", 0, 2.0 / 3},
           {"p / sqrt(9 - x * x)", "-3, 3", 2 * M_PI, M_PI},
           {"p * floor(x)", "0, 100.5", 10000, 5000},
           {"p * x ^ 100 * exp(-x) / tgamma(101)", "0, positive_infinity()", 2, 1},
           {"p * exp(x - exp(x))", "negative_infinity(), positive_infinity()", 2, 1},
           {"exp(-x + p * sin(x)) * (1 - p * cos(x))", "0, positive_infinity()", 1, 0},
           {"exp(log_mix(0.5, normal_lpdf(x | p, 1e-4), normal_lpdf(x | 700, 1e-3)))", "-1e4, 1e4", 1, 0},
           {"Phi((x - p) * 1e5) - Phi((x - 2.001) * 1e5)", "0, 7", 0.001, -1},
           {"1 + exp(von_mises_lpdf(x | p, 1e5))", "0, 2 * pi()", 1 + (2 * M_PI), 0},
           {"1 + exp(student_t_lpdf(x | 4, p, 1e-4))", "0, 7", 8, 0},
           {"1 + 1e6 * (4 * x * (1 - x)) ^ (5e6 * p)", "0, 1", 1 + 280.24955031054, -70.062382322975},
           {"fmax(0, 1 - square((x - p) * 1e6))", "0, 7", 4e-6 / 3, 0},
           {"p * abs(x - 3) ^ -0.5 * (x < 4)", "0, positive_infinity()", 4 + (4 * std::sqrt(3)),
            2 + (2 * std::sqrt(3))},
           {"(x > p) + (x >= p) * x", "0, 3", 3.5, -3},
           {"x > p - 2 ? 3 : 1", "-1, 1", 4, -2},
           {"x + 1 > p - 1 ? 3 : 1", "-1, 1", 4, -2},
           {"(x > p) + 3 * (x > 2) + 5 * (x >= 2 * p - 2)", "0, 3", 9, -11},
           {"1 + 3 * (x > p) + 5 * (x > 4 - p)", "p - 1, 3", 10, 1},
           {"(x > p - 2) + 3 * (x > 0)", "-1, 1", 4, -1},
           {"1 + (x + p * p / x < 2 * sqrt(4 + 1e-6))", "0.1, 7", 6.902, -4000},
           {"xc > 0 ? xc : p - x", "0, p", 2, 2}}) {
    SCOPED_TRACE(one.integrand);
    const Evaluation found = Subject(program_of(one.integrand, one.limits), "{}", Target::Cpu).evaluate({2});
    EXPECT_EQ(found.rejection, "");
    if (!found.rejection.empty()) continue;
    EXPECT_NEAR(found.log_density, one.value, kTolerance * std::abs(one.value));
    EXPECT_NEAR(found.gradient[0], one.derivative, kTolerance * (1 + std::abs(one.derivative)));
  }
}

TEST(Integrals, AreRejectedWhereTheyCannotBeHad) {
  struct Case {
    const char* integrand;
    const char* limits;
    const char* message;
  };
  for (const Case& one : std::vector<Case>{{"p / x", "0, 1", "may diverge"},
                                           {"p / (1 - x)", "0, 1", "may diverge"},
                                           {"p / x", "1, positive_infinity()", "may diverge"},
                                           {"p * sin(x) / x", "0, positive_infinity()", "may diverge"},
                                           {"x > p ? (x - p) ^ -0.5 : 0", "0, 3", "derivative"},
                                           {"sqrt(p - x)", "0, 3", "not finite"}}) {
    const std::string message = rejection_of(program_of(one.integrand, one.limits), Target::Cpu, 2);
    EXPECT_NE(message.find(one.message), std::string::npos) << one.integrand << ": " << message;
  }
  for (const Target target : available_targets())
    EXPECT_NE(rejection_of(program_of("p / x", "0, 1"), target, 2), "") << name_of(target);
}

TEST(Integrals, ShareTheIntegrandAmongItsDerivatives) {
  const auto tails_computed = [](const std::string& theta) {
    const ir::Program gradient = Subject(R"(
      functions {
        real f(real x, real xc, array[] real p, array[] real r, array[] int i) {
          return exp(lognormal_lccdf(x | p[1] * p[2], p[3]));
        }
      }
      parameters { real a, b, c; }
      model { target += integrate_1d(f, 0, 3, )" +
                                             theta + ", {0.0}, {0}); }",
                                         "{}", Target::Optimised)
                                     .optimised_gradient();
    int count = 0;
    ir::walk(*gradient.entry().body, [&](const ir::Stmt& stmt) { count += stmt.op == ir::Op::Erfc ? 1 : 0; });
    return count;
  };
  EXPECT_GT(tails_computed("{a, b, c}"), 0);
  EXPECT_EQ(tails_computed("{a, b, c}"), tails_computed("{a, 0.5, 0.7}"));
}

TEST(Integrals, RunSideBySide) {
  expect_side_by_side(R"(
    functions {
      real hazard(real t, real xc, array[] real theta, array[] real knots, array[] int unused) {
        return t ^ (theta[1] - 1) * exp(theta[2] + theta[3] * fmax(t - knots[1], 0));
      }
    }
    data { int N; }
    transformed data { vector[N] times = linspaced_vector(N, 0.1, 5); }
    parameters { real<lower=0> shape; vector[N] frailty; real trend; }
    model { for (n in 1:N) target += -integrate_1d(hazard, 0, times[n], {shape, frailty[n], trend}, {2.0}, {0}); })",
                      4000);
}

}  // namespace
}  // namespace stanpede::testing
