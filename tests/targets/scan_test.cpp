// Long recurrences, which run as parallel scans.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "support/harness.hpp"
#include "targets/gpu_harness.hpp"
#include "targets/target.hpp"

namespace stanpede::testing {
namespace {

struct Series {
  const char* name;
  const char* model;
  double tolerance = 1e-11;  // of the largest of the log density and the gradient
};

std::string program(const char* model, int steps) {
  return fmt::format(R"(
    transformed data {{
      int T = {};
      vector[T] y = sin(square(linspaced_vector(T, 1, T))) + sin(linspaced_vector(T, 0, 40));
      array[T] int seen;
      for (t in 1:T) seen[t] = t % 7 != 3;
    }}
    parameters {{ vector[3] p; }}
    model {{ {} }})",
                     steps, model);
}

const Series kSeries[] = {
    {"Sum", "target += dot_product(y, log(cumulative_sum(exp(p[1] * y + p[2]))));"},
    {"MovingAverage", R"(
       vector[T] e = y - p[3];
       vector[T] shock;
       shock[1] = e[1];
       for (t in 2:T) shock[t] = e[t] - p[1] * e[t - 1] - p[2] * shock[t - 1];
       shock ~ student_t(5, 0, 2);)"},
    {"ThreeLags", R"(
       vector[T] x = y;
       for (t in 2:T) for (k in 1:min(t - 1, 3)) x[t] += 0.5 * p[k] * x[t - k];
       target += -dot_self(x);)"},
    {"Backwards", R"(
       vector[T] x;
       x[T] = p[3];
       for (back in 1:(T - 1)) x[T - back] = tanh(p[1] * x[T - back + 1] + y[T - back]);
       x ~ normal(p[2], 1);)"},
    {"WritesAhead", R"(
       vector[T + 2] x = rep_vector(p[3], T + 2);
       for (t in 1:T) {
         if (seen[t]) x[t + 1] += p[1] * sin(x[t]);
         x[t + 2] -= p[2] * x[t] + y[t];
       }
       target += dot_product(x, sin(x));)"},
    {"Columns", R"(
       matrix[2, T] x;
       x[:, 1] = p[1:2];
       for (t in 2:T) x[:, t] = [[p[1], p[2]], [p[3], 0.2]] * x[:, t - 1] + y[t];
       target += -sum(square(x));)"},
    {"Garch", R"(
       vector[T] sigma;
       sigma[1] = 1;
       for (t in 2:T) sigma[t] = sqrt(exp(p[3]) + p[1] * square(y[t - 1]) + (0.99 - p[2]) * square(sigma[t - 1]));
       y ~ normal(0, sigma);)"},
    {"SlowKalman", R"(
       matrix[2, 2] F = [[1, 1], [0, 1]];
       vector[2] m = [0, 0]';
       matrix[2, 2] P = diag_matrix([10, 1]');
       for (t in 1:T) {
         m = F * m;
         P = F * P * F' + diag_matrix(1e-6 * exp(p[1:2]));
         if (seen[t]) {
           real variance = P[1, 1] + exp(p[3]);
           vector[2] gain = P[:, 1] / variance;
           y[t] ~ normal(m[1], sqrt(variance));
           m += gain * (y[t] - m[1]);
           P -= gain * gain' * variance;
         }
       })"},
    // What is left of the first variance after an exact observation is only rounding error.
    {"ExactObservations", R"(
       matrix[2, 2] F = [[p[1], 1], [0, 0]];
       vector[2] m = [0, 0]';
       matrix[2, 2] P = identity_matrix(2);
       for (t in 1:T) {
         m = F * m;
         P = F * P * F' + exp(p[3]) * [1, p[2]]' * [1, p[2]];
         y[t] ~ normal(m[1], sqrt(P[1, 1]));
         m += P[:, 1] / P[1, 1] * (y[t] - m[1]);
         P -= P[:, 1] * P[1] / P[1, 1];
       })"},
    {"Regimes", R"(
       matrix[3, T] density;
       for (t in 1:T) for (k in 1:3) density[k, t] = normal_lpdf(y[t] | p[k], 1);
       target += hmm_marginal(density, add_diag(rep_matrix(0.01, 3, 3), 0.97), softmax(p));)"},
    {"ForwardAlgorithm", R"(
       array[T] vector[2] alpha;
       matrix[2, 2] moves = log([[0.9, 0.1], [inv_logit(p[3]), inv_logit(-p[3])]]);
       alpha[1] = [0, negative_infinity()]';
       for (t in 2:T) for (k in 1:2) alpha[t, k] = log_sum_exp(alpha[t - 1] + moves[:, k]) - square(y[t] - p[k]);
       target += log_sum_exp(alpha[T]);)"},
    {"Switching", R"(
       int is_high = 0;
       real level = 0;
       for (t in 1:T) {
         is_high = level > (is_high ? -0.5 : 0.5);
         level = (is_high ? p[1] : p[2]) * level + y[t];
         target += -square(level - p[3]);
       })"},
    // One scan alone would lose digits here, and the plain loop loses some itself.
    {"DoubleSum", R"(
       vector[T] x = p[1] * y + p[2];
       for (t in 3:T) x[t] += 2 * x[t - 1] - x[t - 2];
       target += dot_product(y, x);)",
     1e-9},
    {"Expanding",
     "real x = p[3]; for (t in 1:T) { x = 1.01 * x + p[1] * y[t]; target += log1p(square(x)); }"},
    // The Jacobians overflow, though the state does not.
    {"ExpandingFromZero", R"(
       real x = 0;
       for (t in 1:T) x = (9 + p[1]) * x + (t > T - 9) * p[2];
       target += log(x);)",
     // The plain adjoint overflows as well, so the gradient is not compared.
     0},
    // Doubling is exact, so the orbit is the same on every device.
    {"Chaotic", R"(
       real x = 0.25;
       for (t in 1:T) {
         x = fmod(2 * x + floor(1024 * abs(y[t] + p[1])) / 1048576, 1);
         target += -square(p[2] - floor(1024 * x) / 1024);
       })"},
    {"NeverForgets", R"(
       real x = 0;
       for (t in 1:T) { x += 0.3 * sin(floor(x)) + p[1] * y[t]; target += p[2] * cos(x); })"},
    // The guesses fail a check that the true states pass.
    {"ChecksGuesses", R"(
       real x = p[1];
       for (t in 1:T) {
         if (x < t - 1) reject("behind");
         x += 1 + 0.1 * square(sin(p[2] * y[t] + 0.001 * x));
         target += log(x - t);
       })"},
    {"FewSeries", R"(
       for (k in 1:5) {
         real x = k * p[3];
         for (t in 1:T) { x = tanh(p[1] * x + y[t] / k); target += -square(x - p[2]); }
       })"},
    {"TwoInTurn", R"(
       vector[T] x = cumulative_sum(cumulative_sum(p[1] * y) / T) + p[2];
       target += sum(sin(x));)"},
};

const char* model_named(std::string_view name) {
  return std::ranges::find(kSeries, name, &Series::name)->model;
}

const std::vector<double> kPoint = {0.4, 0.3, -0.6};

ir::Program gpu_gradient(const char* model, int steps) {
  return Subject(program(model, steps), "{}", Target::OpenCl).optimised_gradient();
}

int64_t longest_loop(const ir::Program& program) {
  int64_t longest = 0;
  ir::walk(*program.entry().body, [&](const ir::Stmt& stmt) {
    if (const auto loop = ir::as<ir::LoopOp>(stmt))
      longest = std::max(longest, loop->trip_count()->range.high);
  });
  return longest;
}

class ParallelScan : public ::testing::TestWithParam<Series> {};

TEST_P(ParallelScan, GivesThePlainLoopsAnswer) {
  const auto& [name, model, tolerance] = GetParam();
  const std::string stan = program(model, 5003);
  const Evaluation plain = Subject(stan, "{}", Target::Reference).evaluate(kPoint);
  ASSERT_EQ(plain.rejection, "");
  double scale = std::abs(plain.log_density);
  for (const double slope : plain.gradient) scale = std::max(scale, std::abs(slope));
  for (const Target target : available_targets()) {
    if (target < Target::Cpu) continue;
    SCOPED_TRACE(name_of(target));
    const Subject subject(stan, "{}", target);
    if (target != Target::Cpu) {
      const ir::Program gradient = subject.optimised_gradient();
      EXPECT_LT(longest_loop(gradient), 100);
      EXPECT_FALSE(translated(gradient).host);
    }
    const Evaluation scanned = subject.evaluate(kPoint);
    EXPECT_NEAR(scanned.log_density, plain.log_density,
                std::max(tolerance, 1e-14) * std::abs(plain.log_density));
    for (size_t k = 0; k < kPoint.size() && tolerance > 0; ++k)
      EXPECT_NEAR(scanned.gradient[k], plain.gradient[k], tolerance * scale);
  }
}

INSTANTIATE_TEST_SUITE_P(Series, ParallelScan, ::testing::ValuesIn(kSeries),
                         [](const auto& test) { return test.param.name; });

TEST(CpuScan, IsMadeOnlyOfALongLoopThatScalesOneNumber) {
  const auto longest = [](const char* name, int steps) {
    return longest_loop(Subject(program(model_named(name), steps), "{}", Target::Cpu).optimised_gradient());
  };
  EXPECT_LT(longest("MovingAverage", 40'000), 1000);
  EXPECT_GT(longest("MovingAverage", 1000), 990);
  for (const char* name : {"Sum", "ThreeLags", "Backwards"}) EXPECT_GT(longest(name, 40'000), 39'000) << name;
}

TEST(GpuScan, TenTimesTheStepsTakeNoMoreKernelsAndAtMostTenTimesTheMemory) {
  for (const char* name : {"MovingAverage", "Garch"}) {
    const auto region = [&](int steps) {
      return translated(gpu_gradient(model_named(name), steps)).regions.at(0);
    };
    const targets::gpu::RegionCode small = region(40'000), large = region(400'000);
    EXPECT_EQ(large.kernels.size(), small.kernels.size()) << name;
    EXPECT_LE(large.kernels.size(), 16) << name;
    EXPECT_LE(large.work_bytes, 10 * small.work_bytes) << name;
    EXPECT_LE(large.work_bytes, 5 * 400'000 * sizeof(double)) << name;
  }
}

// The chains take different numbers of rounds: one settles, one falls back to the plain loop, and one fails.
TEST(GpuScan, ChainsOfABatchDoNotAffectEachOther) {
  const char* model = R"(
    real x = 0;
    for (t in 1:T) {
      x = p[1] * x + 0.3 * sin(floor(x)) + y[t];
      if (t == 1500 && p[3] > 0) reject("part of the way");
      target += p[2] * cos(x);
    })";
  const std::vector<std::vector<double>> points = {
      {0.1, 1, -1}, {1, 1, -1}, {0.1, 1, 1}, {0.9, 1, -1}, {1, 1, -1}};
  const ir::Program gradient = gpu_gradient(model, 3001);
  const Subject plain(program(model, 3001), "{}", Target::Cpu);
  for (const auto& gpu : gpus_under_test()) {
    OnGpu batch(*gpu, targets::gpu::schedule_for_gpu(gradient, *gpu->target().gpu));
    const std::vector<std::vector<double>> results = batch.run(points);
    for (int slot = 0; slot < std::ssize(points); ++slot) {
      const Evaluation expected = plain.evaluate(points[slot]);
      ASSERT_EQ(batch.failed_site(slot) != nullptr, !expected.rejection.empty());
      if (!expected.rejection.empty()) continue;
      EXPECT_NEAR(results[slot][0], expected.log_density, 1e-9);
      EXPECT_NEAR(results[slot][1], expected.gradient[0], 1e-10 * std::abs(expected.gradient[0]));
    }
    EXPECT_EQ(results[1], results[4]);
    EXPECT_EQ(batch.run({points[3]})[0], results[3]);
  }
}

// Each step meets the very number that the state holds, which kernels may round in different ways.
TEST(GpuScan, ARunningMaximumKeepsItsGradientAtTies) {
  for (const char* step : {"x = fmax(x, v);", "x += fmax(0, v - x);", "x = (x + v + abs(x - v)) / 2;",
                           "if (seen[t]) { if (v > x) x = v; } other = fmin(other, v);"}) {
    const std::string model = fmt::format(R"(
      real x = -2; real other = 2;
      for (t in 1:T) {{ real v = tanh(0.3 * p[1 + (y[t] > 0)] - p[3]); {} }}
      target += sin(x) + other;)",
                                          step);
    const std::string stan = program(model.c_str(), 4100);
    const Subject plain(stan, "{}", Target::Cpu);
    for (const Target target : available_targets()) {
      if (target <= Target::Cpu) continue;
      const Subject subject(stan, "{}", target);
      EXPECT_LT(longest_loop(subject.optimised_gradient()), 100) << step;
      for (int k = 1; k <= 60; ++k) {
        const std::vector<double> point = {std::sin(k), std::cos(3 * k), std::sin(7 * k)};
        const Evaluation found = subject.evaluate(point), wanted = plain.evaluate(point);
        for (size_t i = 0; i < point.size(); ++i)
          ASSERT_NEAR(found.gradient[i], wanted.gradient[i], 1e-11) << step << k;
      }
    }
  }
}

TEST(GpuScan, AHessianGoesThroughIt) {
  const std::string stan = program(model_named("Garch"), 1001);
  const std::vector<double> direction = {1, -2, 0.5};
  const std::vector<double> expected = Subject(stan, "{}", Target::Cpu).hessian_times(kPoint, direction);
  for (const Target target : available_targets()) {
    if (target <= Target::Cpu) continue;
    const std::vector<double> product = Subject(stan, "{}", target).hessian_times(kPoint, direction);
    for (size_t k = 0; k < product.size(); ++k)
      EXPECT_NEAR(product[k], expected[k], 1e-10 * std::abs(expected[k]));
  }
}

// A guess could take these out of range, or keep them going for ever.
TEST(GpuScan, IsNotMadeWhereAGuessWouldBeUnsafe) {
  for (const char* model :
       {"real x = 1; for (t in 1:T) x = 2 + p[1] * y[(x > 0) + (x > 9) * T]; target += x;",
        "real x = 1; for (t in 1:T) { x += 3 + p[1] * y[t]; while (x > 2) x /= 2; } target += x;"}) {
    EXPECT_GE(longest_loop(gpu_gradient(model, 1000)), 1000) << model;
  }
}

}  // namespace
}  // namespace stanpede::testing
