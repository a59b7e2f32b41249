// The float32 gradient on a GPU.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "support/variant_subject.hpp"
#include "targets/gpu_harness.hpp"
#include "targets/target.hpp"

namespace stanpede::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

std::string regression(int rows) {
  return fmt::format(R"(
    transformed data {{
      int N = {};
      matrix[N, 6] X = to_matrix(sin(square(linspaced_vector(6 * N, 1, 6 * N))), N, 6);
      array[N] int y;
      for (n in 1:N) y[n] = n % 3 == 0;
    }}
    parameters {{ real alpha; vector[6] beta; }}
    model {{ beta ~ std_normal(); y ~ bernoulli_logit(alpha + X * beta); }})",
                     rows);
}

std::string kernels_for(int rows, int units) {
  const targets::Target gpu{.gpu = targets::gpu::Machine{.units = units}};
  const VariantSubject subject(regression(rows), "", compiler::Variant::Float32Gradient);
  return targets::gpu::translate(subject.program(gpu), *gpu.gpu, targets::gpu::kLaunch).source;
}

TEST(GpuFloat32, ARowAddsNothingInFloat64) {
  const std::string source = kernels_for(50'000, 132);
  const size_t first = source.find("region0_phase1(");  // between the prior and the final sums
  const std::string rows = source.substr(first, source.find("region0_phase2(") - first);
  EXPECT_THAT(rows, ContainsRegex("float private_sum[0-9]+\\[6]"));
  EXPECT_THAT(rows, Not(ContainsRegex("double private_sum")));
}

TEST(GpuFloat32, AThreadsLongShareOfTheLogDensityStaysInFloat64) {
  const std::string source = kernels_for(600'000, 1);
  EXPECT_THAT(source, ContainsRegex("float private_sum[0-9]+\\[6]"));
  EXPECT_THAT(source, Not(ContainsRegex("float private_sum[0-9]+\\[1]")));
}

// With the emulator's two units, the first is summed in float32 by each group, and the second only by each
// thread.
TEST(GpuFloat32, IsNearTheFloat64Gradient) {
  const std::vector<double> point = {-0.5, 0.1, 0.2, -0.3, 0.4, 0, 1};
  for (const int rows : {3000, 40'000}) {
    const Evaluation exact = Subject(regression(rows), "{}", Target::Cpu).evaluate(point);
    const VariantSubject subject(regression(rows), "", compiler::Variant::Float32Gradient);
    for (const auto& gpu : gpus_under_test()) {
      const Evaluation rough = subject.evaluate_all({point, point}, *gpu).back();
      EXPECT_NEAR(rough.log_density, exact.log_density, 3e-7 * rows);
      for (size_t k = 0; k < point.size(); ++k)
        EXPECT_NEAR(rough.gradient[k], exact.gradient[k], 3e-7 * rows);
    }
  }
}

}  // namespace
}  // namespace stanpede::testing
