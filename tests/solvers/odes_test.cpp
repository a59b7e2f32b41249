// The integrators, on linear systems whose amounts and times have any scale.
#include <gmock/gmock.h>

#include <cmath>
#include <regex>

#include "solvers/problems.hpp"

namespace stanpede::testing {
namespace {

using ::testing::HasSubstr;

constexpr double kAsked = 1e-7;
constexpr double kAllowed = 10 * kAsked;

// Two compartments in a row, which empty at the rates p[1] and d[3] / d[2]. The amount p[2] is about d[1],
// and times are about d[2]. Each kind gives that amount in its own way, and p[3] is a time.
enum Kind : uint8_t {
  kBolus = 1,
  kSteady,
  kEmpty,
  kMovingDose,
  kEarlyDose,
  kRepeatedDoses,
  kKinds = kRepeatedDoses
};

constexpr const char* kCompartments = R"(
  real inflow(real t, int kind, array[] real p, data array[] real d) {
    if (kind == 2) return p[2] / d[2];
    if (kind == 4) return t > p[3] && t < p[3] + 1e-3 * d[2] ? 1e3 * p[2] / d[2] : 0;
    if (kind == 5) return t >= 1e-3 * d[2] && t <= 2e-3 * d[2] ? 1e3 * p[2] / d[2] : 0;
    if (kind == 6) return fmod(t, 1.1 * d[2]) < 0.01 * d[2] ? 100 * p[2] / d[2] : 0;
    return 0;
  }
  vector rate(real t, vector y, int kind, array[] real p, data array[] real d) {
    return [inflow(t, kind, p, d) - p[1] * y[1], p[1] * y[1] - d[3] / d[2] * y[2]]';
  }
  vector with_total(real t, vector y, vector slope, int kind, array[] real p, data array[] real d) {
    return append_row(rate(t, y[1:2], kind, p, d) - slope[1:2], y[3] - y[1] - y[2]);
  }
  vector start(int kind, array[] real p, data array[] real d) {
    return p[2] * (kind == 2 ? [1 / (p[1] * d[2]), 1 / d[3]]' : [kind == 1 || kind == 3, 0]');
  }
  real last(int kind, array[] real p, data array[] real d) { return kind == 2 ? 30 * d[2] : kind == 1 ? BOLUS_TIME : 3 * d[2]; }

  // What is left of a unit of inflow that has run for this long.
  real filled(real time, real a, real b) {
    return (1 - exp(-a * time)) / a + (1 - (b * exp(-a * time) - a * exp(-b * time)) / (b - a)) / b;
  }
  real dosed(real since, real length, real a, real b) { return (filled(since, a, b) - filled(since - length, a, b)) / length; }
  real known(int kind, array[] real p, data array[] real d) {
    real a = p[1] * d[2];
    real b = d[3];
    real t = last(kind, p, d) / d[2];
    if (kind == 2) return p[2] * (1 / a + 1 / b);
    if (kind == 4) return p[2] * dosed(t - p[3] / d[2], 1e-3, a, b);
    if (kind == 5) return p[2] * dosed(t - 1e-3, 1e-3, a, b);
    if (kind == 6) return p[2] * (dosed(t, 0.01, a, b) + dosed(t - 1.1, 0.01, a, b) + dosed(t - 2.2, 0.01, a, b));
    return p[2] * (b * exp(-a * t) - a * exp(-b * t)) / (b - a);
  }
  real solved(int kind, array[] real p, data array[] real d) {
    vector[2] y0 = start(kind, p, d);
    array[1] real ts = {last(kind, p, d)};
    return SOLVE;
  })";

// An empty system has no amount to scale its sensitivity by.
const std::string kAbsolute = "1e-7 * (kind == 3 ? fmin(d[1], 1) : d[1])";

struct Solver {
  std::string name;
  std::string call;
  double stiffest;
  std::string bolus_time = "p[3]";
};

Solver ode(const std::string& name, double stiffest) {
  return {name, "sum(" + name + "(rate, y0, 0, ts, 1e-7, " + kAbsolute + ", 10000, kind, p, d)[1])",
          stiffest};
}

const Solver kRk45 = ode("ode_rk45_tol", 30), kBdf = ode("ode_bdf_tol", 1e9);
const Solver kSolvers[] = {kRk45,
                           ode("ode_ckrk_tol", 30),
                           kBdf,
                           {"ode_adjoint_tol_ctl",
                            "sum(ode_adjoint_tol_ctl(rate, y0, 0, ts, 1e-7, rep_vector(" + kAbsolute +
                                ", 2), 1e-7, rep_vector(1, 2), 1e-7, 1, 10000, 100, 1, 2, 2, kind, p, d)[1])",
                            1e9},
                           {"dae_tol",
                            "dae_tol(with_total, append_row(y0, sum(y0)), append_row(rate(0, y0, kind, p, "
                            "d), 0), 0, {kind == 2 ? 30 * d[2] : 3 * d[2]}, 1e-7, " +
                                kAbsolute + ", 10000, kind, p, d)[1, 3]",
                            1e9, "3 * d[2]"}};

std::string with(const std::string& text, const char* gap, const std::string& filling) {
  return std::regex_replace(text, std::regex(gap), filling);
}

std::string functions_of(const Solver& solver) {
  return with(with(kCompartments, "SOLVE", solver.call), "BOLUS_TIME", solver.bolus_time);
}

std::vector<Problem> systems(const Solver& solver, int each) {
  Draws draws(5);
  std::vector<Problem> problems;
  for (int k = 0; k < kKinds * each; ++k) {
    const int kind = 1 + (k % kKinds);
    const double amount = draws.scale(), time = draws.scale(), fast = draws.scale(2, solver.stiffest);
    // An explicit method's slope at the last time is the rate at its state, which multiplies that state's
    // error.
    const double moment = kind == kBolus && solver.stiffest < kBdf.stiffest ? time / fast : time;
    problems.push_back(
        {.kind = kind,
         .inputs = {draws.scale(0.2, 1) / time, kind == kEmpty ? 0 : amount, draws.scale(0.3, 2.5) * time},
         .units = {1 / time, amount, moment},
         .size = amount,
         .data = {amount, time, fast}});
  }
  return problems;
}

class Integrator : public ::testing::TestWithParam<Solver> {};

TEST_P(Integrator, MeetsItsToleranceInValuesAndGradients) {
  for (const Target target : available_targets()) {
    const int each = target < Target::Cpu ? 1 : 30;
    expect_known_solutions(functions_of(GetParam()), systems(GetParam(), each), target, 1, kAllowed);
  }
}

TEST_P(Integrator, HasSecondDerivatives) {
  expect_known_solutions(functions_of(GetParam()), systems(GetParam(), 5), Target::Cpu, 2, kAllowed);
}

// Only the interpreters take third derivatives, so the problem is a short one.
TEST_P(Integrator, HasThirdDerivatives) {
  const Problem dose{
      .kind = kMovingDose, .inputs = {0.5, 1, 2.5}, .units = {1, 1, 1}, .size = 1, .data = {1, 1, 2}};
  expect_known_solutions(functions_of(GetParam()), {dose}, Target::Optimised, 3, 100 * kAllowed);
}

INSTANTIATE_TEST_SUITE_P(Each, Integrator, ::testing::ValuesIn(kSolvers),
                         [](const auto& info) { return info.param.name; });

// Once the fast part has died away, the steps grow to the limit of stability. The state then shows no error,
// but the second derivative of the steps by the fast rate grows with the square of their number.
TEST(Curvature, IsUnderErrorControl) {
  const Subject subject(R"(
    functions { vector f(real t, vector y, real k) { return [-0.01 * y[1], k * (y[1] - y[2])]'; } }
    parameters { real k; }
    model { target += ode_rk45(f, [1, 0]', 0, {100}, k)[1, 2]; })",
                        "{}", Target::Cpu);
  for (const double k : {1.0, 3.0, 9.0})
    EXPECT_NEAR(subject.hessian_times({k}, {1}).at(0), 0.02 * std::exp(-1) / std::pow(k - 0.01, 3), 2e-6);
}

// A comparison that stays at equality must not pass for the one that has switched.
TEST(Switches, MoveWithTheirOwnParameters) {
  const Subject subject(R"(
    functions {
      vector f(real t, vector y, vector p) { return [(t > p[1]) + ((t < 9 ? p[2] : t) < p[3]) * 1e-300]'; }
    }
    parameters { vector[3] p; }
    model { target += ode_rk45(f, [0]', 0, {2}, p)[1, 1]; })",
                        "{}", Target::Cpu);
  EXPECT_THAT(subject.evaluate({0.5, 0.7, 0.7}).gradient,
              ::testing::Pointwise(::testing::DoubleNear(1e-12), std::vector<double>{-1, 0, 0}));
}

TEST(Steps, AreAsFewAsTheUserAllows) {
  for (const std::string solver : {"ode_rk45_tol", "ode_bdf_tol"}) {
    const auto within = [&](const std::string& steps) {
      return rejection_of(
          "functions { vector f(real t, vector y, real k) { return [y[2], -k * y[1]]'; } }"
          "parameters { real k; } model { target += " +
              solver + "(f, [1, 0]', 0, {20}, 1e-6, 1e-6, " + steps + ", k)[1, 1]; }",
          Target::Cpu, 1);
    };
    EXPECT_THAT(within("50"), HasSubstr("max_num_steps (50)"));
    EXPECT_EQ(within("250"), "");
  }
}

// Heat in a rod, which starts as its slowest wave. Each size has its own way to factor.
TEST(LargeSystems, MeetTheirTolerance) {
  for (const int n : {6, 40}) {
    for (const std::string solver : {"ode_bdf(f, y0, 0, {0.1}",
                                     "ode_adjoint_tol_ctl(f, y0, 0, {0.1}, 1e-10, tiny, 1e-10, tiny, 1e-10, "
                                     "1e-10, 1000, 100, 1, 2, 2"}) {
      const Subject subject(R"(
        functions {
          vector f(real t, vector y, real k) {
            int n = rows(y);
            return k * square(n) * (append_row(0, y[:(n - 1)]) - 2 * y + append_row(y[2:], 0));
          }
        }
        data { int n; }
        transformed data { vector[n] y0 = sin(linspaced_vector(n, 1, n) * pi() / (n + 1)), tiny = rep_vector(1e-10, n); }
        parameters { real k; }
        model { target += )" + solver +
                                ", k)[1, 3] / y0[3]; }",
                            "{\"n\": " + std::to_string(n) + "}", Target::Cpu);
      const double decay = 0.2 * n * n * (1 - std::cos(M_PI / (n + 1)));
      const Evaluation found = subject.evaluate({1.5});
      EXPECT_NEAR(found.log_density, std::exp(-1.5 * decay), 1e-9);
      EXPECT_NEAR(found.gradient.at(0), -decay * std::exp(-1.5 * decay), 1e-9);
    }
  }
}

// A subject has a table of events, of its own length.
const std::string kEvents = R"(
  functions {
    vector f(real t, vector y, real a, real b) { return [-a * y[1], a * y[1] - b * y[2] / (1 + y[2])]'; }
    vector levels(data array[] real times, real a, real b) {
      vector[2] y = [1, 0]';
      vector[size(times)] level = zeros_vector(size(times));
      for (i in 2:size(times)) {
        if (times[i] > times[i - 1]) y = SOLVER(f, y, times[i - 1], {times[i]}, a, b)[1];
        y[1] += i % 2;
        level[i] = y[2];
      }
      return level;
    }
    real part(array[] real a, int from, int to, data array[] real times, array[] int count, real b) {
      real total = 0;
      for (k in 1:size(a)) total += sum(levels(times[:count[from + k - 1]], a[k], b));
      return total;
    }
    vector shard(vector b, vector a, data array[] real times, data array[] int count) {
      return [sum(levels(times[:count[1]], a[1], b[1]))]';
    }
  }
  data { int N; }
  transformed data {
    array[7] real times = {0, 1, 1, 2.5, 4, 6, 9};
    array[N] int count;
    array[N, 1] int counts;
    array[N + 1] int before = zeros_int_array(N + 1);
    for (n in 1:N) {
      count[n] = 3 + n * n % 5;
      counts[n, 1] = count[n];
      before[n + 1] = before[n] + count[n];
    }
    array[before[N + 1]] int subject;
    for (n in 1:N) subject[(before[n] + 1):before[n + 1]] = rep_array(n, count[n]);
  }
  parameters { array[N] real<lower=0> a; real<lower=0> b; }
)";

const char* const kSpellings[] = {"for (n in 1:N) target += sum(levels(times[:count[n]], a[n], b));",
                                  "target += reduce_sum(part, a, 1, times, count, b);",
                                  R"(array[N] vector[1] own;
       for (n in 1:N) own[n, 1] = a[n];
       target += sum(map_rect(shard, [b]', own, rep_array(times, N), counts));)",
                                  R"(vector[before[N + 1]] all;
       for (n in 1:N) all[(before[n] + 1):before[n + 1]] = levels(times[:count[n]], a[n], b);
       target += sum(all);)",
                                  R"(vector[2] y = [1, 0]';
       for (r in 1:before[N + 1]) {
         int i = r - before[subject[r]];
         if (i == 1) {
           y = [1, 0]';
         } else {
           if (times[i] > times[i - 1]) y = SOLVER(f, y, times[i - 1], {times[i]}, a[subject[r]], b)[1];
           y[1] += i % 2;
           target += y[2];
         }
       })"};

std::string events_program(const std::string& solver, const std::string& spelling) {
  return with(kEvents + "model {" + spelling + "}", "SOLVER", solver);
}

// Their sensitivities could fill the lanes too, but would leave the rest of each step to one.
TEST(LargerSystems, RunSideBySide) {
  expect_side_by_side(R"(
    functions {
      vector f(real t, vector y, vector k) {
        vector[8] flow = k .* y[1:8];
        return append_row(0, flow) - append_row(flow, 0);
      }
    }
    data { int N; }
    parameters { array[N] vector[8] k; }
    model { for (n in 1:N) target += ode_rk45(f, one_hot_vector(9, 1), 0, {1, 2}, k[n])[2, 9]; })",
                      200);
}

TEST(EventTables, RunSideBySide) {
  for (const char* solver : {"ode_rk45", "ode_bdf"}) {
    for (const char* spelling : kSpellings) {
      SCOPED_TRACE(std::string(solver) + ": " + spelling);
      expect_side_by_side(events_program(solver, spelling), 200);
    }
  }
}

TEST(EventTables, AreSolvedOnceForAGradient) {
  for (const char* spelling : kSpellings) {
    const ir::Program gradient =
        Subject(events_program("ode_rk45", spelling), "{\"N\": 200}", Target::Optimised).optimised_gradient();
    int whiles = 0;
    ir::walk(*gradient.entry().body,
             [&](const ir::Stmt& stmt) { whiles += stmt.op == ir::Op::While ? 1 : 0; });
    EXPECT_EQ(whiles, 1) << spelling;
  }
}

TEST(EventTables, HaveOneGradientHoweverTheyAreWritten) {
  constexpr int kSubjects = 11;
  const std::string data = "{\"N\": " + std::to_string(kSubjects) + "}";
  std::vector<double> point(kSubjects + 1);
  for (size_t k = 0; k < point.size(); ++k) point[k] = std::sin(static_cast<double>(k));
  const Evaluation wanted =
      Subject(events_program("ode_rk45", kSpellings[0]), data, Target::Reference).evaluate(point);
  for (const Target target : available_targets()) {
    if (target < Target::Cpu) continue;
    for (const char* spelling : kSpellings) {
      const Evaluation found = Subject(events_program("ode_rk45", spelling), data, target).evaluate(point);
      EXPECT_NEAR(found.log_density, wanted.log_density, 1e-10) << name_of(target) << ": " << spelling;
      EXPECT_THAT(found.gradient, ::testing::Pointwise(::testing::DoubleNear(1e-10), wanted.gradient));
    }
  }
}

}  // namespace
}  // namespace stanpede::testing
