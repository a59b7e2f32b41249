// Seeded mixtures and factor models with enough rows for a GPU to move their sweeps, which the random
// programs lack. STANPEDE_TEST_SEED and STANPEDE_TEST_PROGRAMS choose others.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "support/harness.hpp"
#include "targets/gpu/passes/scatters.hpp"
#include "targets/gpu_harness.hpp"
#include "targets/target.hpp"

namespace stanpede::testing {
namespace {

constexpr std::array kComponents = {"normal_lpdf(x[n] | A[k], exp(B[k]))",
                                    "normal_lpdf(x[n] | A[k] + offset_, exp(s))",
                                    "bernoulli_logit_lpmf(y[n] | A[k])",
                                    "-dot_self(x[n] - A[k]) * exp(B[k, 2])",
                                    "sum(sin(A[k] .* x[n] + U[u[n], 1]))",
                                    "by_category(C[k], c[n])",
                                    "(x[n, 1] > A[k, 1] ? dot_product(A[k], x[n]) : -dot_self(B[k]))",
                                    "multi_normal_cholesky_lpdf(x[n, 1:5] | A[k, 1:5], L[k])"};

constexpr std::array kFactors = {
    "x[n, 1] ~ normal(dot_product(U[u[n]], V[v[n]]), exp(s));",
    "target += log_sum_exp(U[u[n]] + V[v[n]]);",
    "target += sin(dot_product(U[u[n]], U[v[n]]));",
    "target += sin(dot_product(W[u[n] % 3 + 1, v[n]], x[n] + offset_));",
    "target += tanh(dot_product(col(M, v[n]), U[u[n]] .* offset_));",
    "x[n] ~ normal(U[u[n]], exp(V[v[n]]));",
    "target += cos(dot_product(segment(flat, (v[n] - 1) * D + 1, D), softmax(U[u[n]])));",
    "for (j in 1:D) if (y[n, j]) target += sin(V[v[n], j] * s);"};

// Each stands before a block.
constexpr std::array kGates = {"",
                               "",
                               "if (y[n, 1])",
                               "if (x[n, 2] > s)",
                               "if (y[n, 2]) target += s; else",
                               "if (y[n, 3]) if (u[n] > 2)"};

std::string program_for(int seed) {
  std::mt19937 random(seed);
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::string mixture =
      fmt::format("{} {{ vector[K] terms; for (k in 1:K) terms[k] = {}; target += log_sum_exp(terms); }}",
                  pick(kGates), kComponents[seed % kComponents.size()]);
  const std::string factor = fmt::format("{} {{ {} }}", pick(kGates), pick(kFactors));
  return fmt::format(R"(
    functions {{
      real by_category(matrix p, array[] int c) {{
        real total = 0;
        for (j in 1:size(c)) total += p[j, c[j]];
        return total;
      }}
    }}
    transformed data {{
      int N = {}, K = {}, D = {};
      array[N] vector[D] x;
      array[N, D] int y, c;
      array[N] int u, v;
      for (n in 1:N) {{
        for (j in 1:D) {{
          x[n, j] = sin(1.0 * n * j + j);
          y[n, j] = cos(1.3 * n * j) > -0.4;
          c[n, j] = (n * j + n %/% 7) % 3 + 1;
        }}
        u[n] = 1 + to_int(59.9 * sin(n) ^ 8);
        v[n] = 1 + n * 20 %/% (N + 1);
      }}
    }}
    parameters {{
      real s;
      array[K] vector[D] A, B;
      array[K] matrix[D, 3] C;
      array[K] cholesky_factor_cov[5] L;
      array[60] vector[D] U;
      array[20] vector[D] V;
      array[3, 20] vector[D] W;
      matrix[D, 20] M;
      vector[20 * D] flat;
      vector[D] offset_;
    }}
    model {{ for (n in 1:N) {{ {} {} }} }})",
                     (seed % 4 == 2 ? 256 : 2048) + random() % 200, pick(std::array{6, 9, 13}),
                     pick(std::array{9, 12, 18}), mixture, factor);
}

int number_from(const char* variable, int otherwise) {
  return std::getenv(variable) != nullptr ? std::atoi(std::getenv(variable)) : otherwise;
}

TEST(RandomSweeps, AgreeWithTheCpu) {
  const std::shared_ptr<targets::Device> gpu = gpus_under_test().front();
  const int first = number_from("STANPEDE_TEST_SEED", 0);
  const int count = number_from("STANPEDE_TEST_PROGRAMS", 8);
  int sectioned = 0;
  int keyed = 0;
  for (int seed = first; seed < first + count; ++seed) {
    const std::string stan = program_for(seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, stan.substr(stan.rfind("model"))));
    const Subject subject(stan, "{}", Target::Cpu);
    std::vector<double> point(subject.dimension());
    for (size_t k = 0; k < point.size(); ++k)
      point[k] = 0.4 * std::sin(1.0 + (1.7 * static_cast<double>(k * k)));
    const Evaluation wanted = subject.evaluate(point);
    ASSERT_EQ(wanted.rejection, "");

    const ir::Program gradient = Subject(stan, "{}", Target::Optimised).optimised_gradient();
    sectioned += targets::gpu::sum_by_sections(gradient, 64) ? 1 : 0;
    keyed += targets::gpu::sum_by_keys(gradient) ? 1 : 0;
    const ir::Program scheduled = targets::gpu::schedule_for_gpu(
        gradient, seed % 2 == 0 ? *gpu->target().gpu : targets::gpu::Machine{});
    const std::vector<double> found = OnGpu(*gpu, scheduled).run({point})[0];
    ASSERT_NEAR(found[0], wanted.log_density, 1e-10 * std::abs(wanted.log_density));
    for (size_t k = 0; k < point.size(); ++k)
      ASSERT_NEAR(found[k + 1], wanted.gradient[k], 1e-9 * (1 + std::abs(wanted.gradient[k]))) << k;
  }
  EXPECT_GT(2 * sectioned, count);
  EXPECT_GT(3 * keyed, count);
}

}  // namespace
}  // namespace stanpede::testing
