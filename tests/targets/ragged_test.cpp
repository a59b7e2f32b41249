// Groups of unequal size, in the ways that people write them. Each stays in kernels.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "analysis/cost.hpp"
#include "support/harness.hpp"
#include "targets/gpu_harness.hpp"

namespace stanpede::testing {
namespace {

// The first and the last row of group g.
const std::vector<std::string> kBounds = {"int a = first[g]; int z = last[g];",
                                          "int a = start[g]; int z = start[g + 1] - 1;",
                                          "int a = ends[g, 1]; int z = ends[g, 2];"};

const std::vector<std::string> kGroupWork = {
    "target += mu[a] - log_sum_exp(mu[a:z]);",
    "real e = 0; for (n in a:z) { e = y[n] - mu[n] - b[2] * e; target += -square(e); }",
    "y[a:z] ~ normal(cumulative_sum(softmax(mu[a:z])), 1);",
    R"(int n = z - a + 1;
       matrix[n, n] S;
       for (i in 1:n) for (j in 1:n) S[i, j] = exp(b[2] - abs(i - j));
       y[a:z] ~ multi_normal(mu[a:z], S);)"};

Subject grouped(int groups, const std::string& bounds, const std::string& work, Target target) {
  return {R"(
    data { int G; }
    transformed data {
      array[G + 1] int start = rep_array(1, G + 1);
      for (g in 1:G) start[g + 1] = start[g] + 1 + g * g % 7;
      int N = start[G + 1] - 1;
      array[G] int first = start[1:G];
      array[G] int last;
      array[G, 2] int ends;
      for (g in 1:G) {
        last[g] = start[g + 1] - 1;
        ends[g] = {first[g], last[g]};
      }
      vector[N] y = sin(linspaced_vector(N, 0, N));
    }
    parameters { vector[2] b; }
    model {
      vector[N] mu = b[1] * reverse(y);
      for (g in 1:G) {)" +
              bounds + work + "}}",
          fmt::format(R"({{"G": {}}})", groups), target};
}

double work_of(const ir::Program& program) {
  double work = 0;
  for (const ir::Stmt* stmt : program.entry().body->stmts) work += analysis::cost_of(*stmt);
  return work;
}

TEST(Ragged, GroupsStayInKernelsAndTheirWorkIsCountedInProportion) {
  for (const std::string& bounds : kBounds) {
    for (const std::string& work : kGroupWork) {
      const ir::Program small = grouped(2000, bounds, work, Target::Optimised).optimised_gradient();
      const ir::Program large = grouped(20000, bounds, work, Target::Optimised).optimised_gradient();
      EXPECT_FALSE(translated(large).host) << bounds << work;
      EXPECT_LT(work_of(large), 11 * work_of(small)) << bounds << work;
    }
  }
}

TEST(Ragged, EveryTargetGivesTheSlopesOfThePlainProgram) {
  const std::vector<double> point = {0.4, -0.3};
  for (size_t k = 0; k < kGroupWork.size(); ++k) {
    for (const Target target : available_targets()) {
      const Subject model = grouped(150, kBounds[k % kBounds.size()], kGroupWork[k], target);
      const std::vector<double> slopes = model.finite_differences(point);
      const Evaluation result = model.evaluate(point);
      ASSERT_EQ(result.rejection, "");
      for (size_t p = 0; p < point.size(); ++p) {
        EXPECT_NEAR(result.gradient[p], slopes[p], 1e-7 * (1 + std::fabs(slopes[p])))
            << name_of(target) << ": " << kGroupWork[k];
      }
    }
  }
}

}  // namespace
}  // namespace stanpede::testing
