#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "platform/names.hpp"

extern "C" char* openblas_get_corename();

namespace {

// The suite runs without OPENBLAS_CORETYPE.
TEST(Blas, KernelsFollowTheProcessorsFeatures) {
  if (std::getenv("OPENBLAS_CORETYPE") != nullptr) GTEST_SKIP() << "the choice is the user's";
#ifdef __x86_64__
  const std::string kernels = openblas_get_corename();
  EXPECT_FALSE(kernels.starts_with("Opteron"));
  if (stanpede::kIsWindows) {
    // That build is later, goes by the features itself, and has no kernels for AVX-512.
    EXPECT_EQ(kernels == "Haswell" || kernels == "Zen", __builtin_cpu_supports("avx2") != 0);
    return;
  }
  EXPECT_EQ(kernels == "SkylakeX", __builtin_cpu_supports("avx512vl") != 0);
  EXPECT_EQ(kernels == "Haswell", __builtin_cpu_supports("avx2") && !__builtin_cpu_supports("avx512vl"));
#endif
}

}  // namespace
