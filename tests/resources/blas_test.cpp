#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

extern "C" char* openblas_get_corename();

namespace {

// The suite runs without OPENBLAS_CORETYPE.
TEST(Blas, KernelsFollowTheProcessorsFeatures) {
  if (std::getenv("OPENBLAS_CORETYPE") != nullptr) GTEST_SKIP() << "the choice is the user's";
#ifdef __x86_64__
  const std::string kernels = openblas_get_corename();
  EXPECT_EQ(kernels == "SkylakeX", __builtin_cpu_supports("avx512vl") != 0);
  EXPECT_EQ(kernels == "Haswell", __builtin_cpu_supports("avx2") && !__builtin_cpu_supports("avx512vl"));
  EXPECT_FALSE(kernels.starts_with("Opteron"));
#endif
}

}  // namespace
