// The search of a long vector for its largest element, which is split to run side by side.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "support/harness.hpp"
#include "targets/gpu_harness.hpp"

namespace stanpede::testing {
namespace {

// v is below zero, except where the first two parameters are placed.
Subject search(const std::string& term, int size, int first, int second, Target target) {
  return {R"(
    data { int N; int first; int second; }
    parameters { vector[3] b; }
    model {
      vector[N] v = b[3] - 2 + sin(linspaced_vector(N, 1, N));
      v[first] = b[1];
      v[second] = b[2];
      target += )" +
              term + ";}",
          fmt::format(R"({{"N": {}, "first": {}, "second": {}}})", size, first, second), target};
}

TEST(Search, StaysInKernels) {
  for (const char* term : {"max(v)", "min(v)", "log_sum_exp(v)", "log_softmax(v)[3]"}) {
    for (const int size : {100'000, 3'000'000}) {
      EXPECT_FALSE(translated(search(term, size, 1, 2, Target::Optimised).optimised_gradient()).host)
          << term << " of " << size;
    }
  }
}

TEST(Search, FindsTheFirstOfEqualsAndTheLastElement) {
  using Reals = std::vector<double>;
  for (const Target target : available_targets()) {
    for (const int size : {4099, 131'075}) {
      SCOPED_TRACE(fmt::format("{} on {}", size, name_of(target)));
      const std::vector<Evaluation> results =
          search("max(v) - 2 * min(-v)", size, 256, size, target)
              .evaluate_all({{2, 1, 0}, {1, 2, 0}, {2, 2, 0}, {1, NAN, 0}});
      EXPECT_EQ(results[0].gradient, (Reals{3, 0, 0}));
      EXPECT_EQ(results[1].gradient, (Reals{0, 3, 0}));
      EXPECT_EQ(results[2].gradient, (Reals{3, 0, 0}));
      EXPECT_EQ(results[2].log_density, 6);
      EXPECT_TRUE(std::isnan(results[3].log_density));
    }
  }
}

}  // namespace
}  // namespace stanpede::testing
