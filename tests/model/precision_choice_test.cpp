// Whether `auto` takes mixed precision, on the published figures of cards.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "compiler/forecast.hpp"
#include "fitting/run/precision.hpp"
#include "support/harness.hpp"

namespace stanpede::compiler {
namespace {

using targets::DeviceInfo;

DeviceInfo card(int gigabytes, int units, double float32_rate, double float64_rate, double bandwidth) {
  return {.id = "cuda:0",
          .is_gpu = true,
          .memory = static_cast<uint64_t>(gigabytes) << 30,
          .units = units,
          .float64_rate = float64_rate,
          .bandwidth = bandwidth,
          .float32_rate = float32_rate};
}

const DeviceInfo kT4 = card(16, 40, 8.1e12, 0.25e12, 320e9);
const DeviceInfo kRtx4090 = card(24, 128, 83e12, 1.3e12, 1008e9);

Job job_of(const char* parameters, const char* model, int rows) {
  const std::string stan = fmt::format(R"(
    transformed data {{
      int N = {};
      matrix[N, 20] X;
      array[N] int y;
      for (n in 1:N) {{
        for (k in 1:20) X[n, k] = sin(1.0 * n * k);
        y[n] = n % 2;
      }}
    }}
    parameters {{ {} }}
    model {{ {} }})",
                                       rows, parameters, model);
  const testing::Subject subject(stan, "{}", testing::Target::Reference);
  const ir::Program gradient = subject.optimised_gradient();
  return {.demand = demand_of(gradient, gradient, {.lanes = 4}),
          .shares = typical_job(gradient, gradient).shares};
}

fitting::PrecisionPlan plan_for(const Job& job, const DeviceInfo& device) {
  const Forecast float32 = forecast(job, device, Variant::Float32Gradient);
  const Forecast value = forecast(job, device, Variant::Value);
  return fitting::plan_precision(
      {.has_float32 = true,
       .gradient_seconds = forecast(job, device, Variant::Gradient).gradient_seconds,
       .float32_seconds = float32.gradient_seconds,
       .value_seconds = value.gradient_seconds,
       .float32_start_seconds = float32.start_seconds,
       .value_start_seconds = value.start_seconds},
      {.chains = 4, .dimension = 20, .warmup = 500, .is_on_host = false});
}

TEST(PrecisionChoice, IsMixedForARegressionOnAConsumersCard) {
  const Job job = job_of("vector[20] beta;", "y ~ bernoulli_logit(X * beta);", 250'000);
  for (const DeviceInfo& device : {kT4, kRtx4090}) {
    const fitting::PrecisionPlan plan = plan_for(job, device);
    EXPECT_TRUE(plan.tries_mixed);
    EXPECT_GT(plan.gain, 2);
  }
}

TEST(PrecisionChoice, IsFloat64WhereARoundTripIsAllThatAGradientCosts) {
  const Job job = job_of("vector[20] beta;", "y ~ bernoulli_logit(X * beta);", 50);
  EXPECT_FALSE(plan_for(job, kRtx4090).tries_mixed);
}

TEST(PrecisionChoice, IsFloat64WhereAFactorisationIsAllTheWork) {
  const Job job = job_of("real<lower=0> rho;",
                         "X[:, 1] ~ multi_normal(zeros_vector(N), add_diag(gp_exp_quad_cov(to_array_1d(X[:, "
                         "2]), 1, rho), 0.1));",
                         1000);
  EXPECT_FALSE(plan_for(job, kT4).tries_mixed);
}

}  // namespace
}  // namespace stanpede::compiler
