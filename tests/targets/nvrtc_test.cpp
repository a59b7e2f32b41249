// NVIDIA's own compiler must accept the CUDA dialect. It needs no card.
#include "targets/gpu/cuda/nvrtc.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <optional>

#include "support/errors.hpp"
#include "support/harness.hpp"
#include "targets/gpu/codegen/metric_kernels.hpp"
#include "targets/gpu_harness.hpp"

namespace stanpede::testing {
namespace {

using ::testing::HasSubstr;

class Nvrtc : public ::testing::Test {
 protected:
  void SetUp() override try {
    nvrtc_.emplace(/*driver_major=*/13, /*architecture=*/90);
  } catch (const DeviceError& missing) {
    ASSERT_EQ(std::getenv("STANPEDE_REQUIRE_NVRTC"), nullptr) << missing.what();
    std::cerr << "WARNING: skipped, so no CUDA kernel has been compiled. " << missing.what() << '\n';
    GTEST_SKIP();
  }

  static targets::gpu::Translation gradient_of(const std::string& stan) {
    return translated(Subject(stan, "{}", Target::Optimised).optimised_gradient(), {.has_algebra = true});
  }

  // A kernel is found by its name, so the cubin must hold that.
  void expect_kernels(const std::string& source, const std::vector<std::string>& names) {
    const std::string cubin = nvrtc_->compile(source);
    EXPECT_TRUE(cubin.starts_with("\177ELF"));
    ASSERT_FALSE(names.empty());
    for (const std::string& name : names) EXPECT_NE(cubin.find(".text." + name), std::string::npos) << name;
  }

  void expect_kernels(const targets::gpu::Translation& translation) {
    std::vector<std::string> names;
    for (const auto& region : translation.regions) {
      for (const auto& kernel : region.kernels) {
        if (kernel.calls.empty()) names.push_back(kernel.name);
      }
    }
    expect_kernels(translation.source, names);
  }

 private:
  std::optional<targets::cuda::Nvrtc> nvrtc_;
};

TEST_F(Nvrtc, CompilesAMultilevelRegression) {
  const auto translation = gradient_of(R"(
transformed data {
  vector[9000] x = linspaced_vector(9000, -1, 1);
  vector[9000] y = sin(40 * x);
  array[9000] int group;
  for (i in 1:9000) group[i] = 1 + (7 * i) % 300;
}
parameters { real b; real<lower=0> sigma; vector[300] a; }
model { a ~ std_normal(); y ~ student_t(4, a[group] + tanh(b * x), sigma); })");
  EXPECT_THAT(translation.source, HasSubstr("= sum_rows("));
  expect_kernels(translation);
}

TEST_F(Nvrtc, CompilesRecurrences) {
  const auto translation = gradient_of(R"(
transformed data { matrix[500, 200] y = to_matrix(sin(linspaced_vector(100000, 0, 999)), 500, 200); }
parameters { vector[500] rate; }
model {
  for (s in 1:500) {
    real level = 0;
    for (t in 1:200) { target += -square(y[s, t] - level); level = sin(level * rate[s] + y[s, t]); }
  }
})");
  EXPECT_THAT(translation.source, HasSubstr("PREFETCH(&"));
  expect_kernels(translation);
}

TEST_F(Nvrtc, CompilesIndirectAddressesWithHiddenBases) {
  const auto translation = gradient_of(R"(
transformed data { array[1025] int column; for (i in 1:1025) column[i] = 1 + i * i % 5; }
parameters { vector[2000] beta; vector[1025] z; }
model { vector[2000] mu = beta; mu[column] += z; target += sin(mu); })");
  EXPECT_THAT(translation.source, HasSubstr("*)opaque(v"));
  expect_kernels(translation);
}

TEST_F(Nvrtc, CompilesAGaussianProcessBesideTheHost) {
  const auto translation = gradient_of(R"(
transformed data { array[300] real x = linspaced_array(300, 0, 9); }
parameters { real<lower=0> scale; }
model {
  print(scale);
  to_vector(sin(x)) ~ multi_normal(rep_vector(0, 300), add_diag(gp_exp_quad_cov(x, 1, scale), 0.1));
})");
  EXPECT_TRUE(translation.host);
  expect_kernels(translation);
}

TEST_F(Nvrtc, CompilesARandomProgram) { expect_kernels(translated(RandomIr::make(3))); }

TEST_F(Nvrtc, CompilesTheLeapfrogKernels) {
  const targets::gpu::RegionCode region{.tile = 4,
                                        .input_bytes = 800'000,
                                        .output_bytes = 800'016,
                                        .work_bytes = 1 << 21,
                                        .in_place = {{16, 100'016}}};
  const targets::gpu::LeapfrogLayout layout(region, /*slots=*/4, /*max_depth=*/10, {});
  expect_kernels(targets::gpu::leapfrog_source(layout, region, {}), {"drift", "kick", "settle"});
  expect_kernels(targets::gpu::metric_source(layout, region, {}), {"forward0", "back7", "correct_gradient"});
}

}  // namespace
}  // namespace stanpede::testing
