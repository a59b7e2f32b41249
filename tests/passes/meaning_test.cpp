// Programs on which a pass could go wrong, on every target.
#include <gtest/gtest.h>

#include <cmath>

#include "support/errors.hpp"
#include "support/harness.hpp"

namespace stanpede::testing {
namespace {

class Meaning : public ::testing::TestWithParam<Target> {
 protected:
  static Subject subject(const std::string& blocks, const std::string& functions = "") {
    return {"functions {" + functions + R"(}
      data { array[6] int g; vector[6] y; }
      parameters { vector[6] x; }
      )" + blocks,
            R"({"g": [2, 1, 2, 6, 3, 2], "y": [0.5, -1, 2, 0, 1.5, 3]})", GetParam()};
  }

  void expect_finite_differences(const std::string& blocks, const std::string& functions = "") const {
    const Subject model = subject(blocks, functions);
    const std::vector<double> slopes = model.finite_differences(point);
    const Evaluation result = model.evaluate(point);
    ASSERT_EQ(result.rejection, "");
    for (size_t k = 0; k < slopes.size(); ++k) {
      EXPECT_NEAR(result.gradient[k], slopes[k], 1e-7 * (1 + std::fabs(slopes[k])))
          << "x[" << k + 1 << "] in " << blocks;
    }
  }

  std::vector<double> point{0.3, -0.7, 1.1, 0.2, -0.4, 0.9};
};

TEST_P(Meaning, OverwrittenElementsLoseTheirDerivative) {
  expect_finite_differences(R"(model {
    vector[6] v = x;
    vector[6] before = v;
    for (n in 1:6) v[g[n]] = sin(v[n]) * v[g[n]];
    target += dot_product(v, before);
  })");
}

TEST_P(Meaning, OnlyTheLastWriteOfAnElementCounts) {
  for (const char* index : {"1 + (7 * n) % 50", "1 + (5 * n) % 50"}) {  // all differ; some repeat
    expect_finite_differences(std::string(R"(model {
      vector[50] v = rep_vector(x[1], 50);
      for (n in 1:40) v[)") + index +
                              R"(] = sin(n * x[1 + n % 6]);
      target += dot_self(v) / 9;
    })");
  }
}

TEST_P(Meaning, ALoopWhoseLengthDependsOnAParameter) {
  expect_finite_differences(R"(model {
    real s = x[1];
    while (s < 5) s = s * 1.5 + square(x[2]);
    vector[3 + (x[3] > 0)] w = head(x, 3 + (x[3] > 0)) * s;
    target += sum(exp(w / 10));
  })");
}

TEST_P(Meaning, CountersEndWhereTheyWould) {
  const Evaluation result = subject(R"(model {
    for (n in 1:6) {
      int k = 2;
      while (k < g[n]) k += 1;
      int j = 1;
      real s = 0;
      while (j <= g[n] && s < 1) { s += x[n]; j += 1; }
      target += 100 * k + j + s;
    }
  })")
                                .evaluate({1, 0, 0.25, 0.25, -1, 0});
  EXPECT_EQ(result.log_density, 1700 + 19 - 0.5);
  EXPECT_EQ(result.gradient, (std::vector<double>{1, 1, 2, 4, 3, 2}));
}

TEST_P(Meaning, ABranchWhoseSidesDifferInShape) {
  expect_finite_differences("model { target += sin((x[2] > 0 ? x[1:2] : x)[2]); }");
}

TEST_P(Meaning, Recursion) {
  expect_finite_differences("model { target += fold(x, 6); }", R"(
    real fold(vector v, int n) { return n == 0 ? 1.0 : sin(v[n] * fold(v .* v / 2, n - 1)); })");
}

TEST_P(Meaning, APartialSumThatIsAlsoRead) {
  expect_finite_differences(R"(model {
    real lp = normal_lpdf(y | x, 2);
    target += lp;
    for (n in 1:6) if (x[n] > 0) target += 0.01 * target() * x[n];
    target += -0.5 * sum(square(x)) + tanh(lp / 20);
  })");
}

TEST_P(Meaning, WhatIsNotUsedAddsNoNan) {
  const Evaluation result = subject(R"(model {
    vector[6] logs = log(x);
    for (n in 1:6) if (x[n] > 0) target += logs[n];
  })")
                                .evaluate({2, 0, -1, 4, 0, 0.5});
  EXPECT_NEAR(result.log_density, std::log(4), 1e-15);
  EXPECT_EQ(result.gradient, (std::vector<double>{0.5, 0, 0, 0.25, 0, 2}));
}

TEST_P(Meaning, ConstantTermsAreCountedOnce) {
  const Evaluation result = subject(R"(model {
    for (n in 1:6) { real c = lgamma(g[n]); target += (x[n] + c) + (c + 1); }
  })")
                                .evaluate({0, 0, 0, 0, 0, 0});
  EXPECT_NEAR(result.log_density, 6 + (2 * std::log(240)), 1e-13);
}

TEST_P(Meaning, AFailingCheckOnDataRejectsWithItsLine) {
  const std::string why = subject("model {\n y ~ exponential(exp(x)); }").evaluate(point).rejection;
  EXPECT_NE(why.find("test.stan:5"), std::string::npos) << why;
  EXPECT_NE(why.find("is -1"), std::string::npos) << why;
}

TEST_P(Meaning, AnIndexOutOfRangeEndsTheFit) {
  EXPECT_THROW(subject("model { for (n in 1:6) target += x[g[n] + 1]; }").evaluate(point), InputError);
}

TEST_P(Meaning, AnIndexIsCheckedOnlyWhereItIsUsed) {
  const Subject model = subject("model { for (n in 1:6) if (x[n] > 5) target += y[g[n] + 1]; }");
  EXPECT_EQ(model.evaluate(point).log_density, 0);
  EXPECT_THROW(model.evaluate({0, 0, 0, 9, 0, 0}), InputError);
}

TEST_P(Meaning, PrintsHappenOnceAndInOrder) {
  const Subject model =
      subject(R"(model { for (n in 1:6) { print(g[n]); target += exp(sum(x * n) / 9); } })");
  model.evaluate(point);
  EXPECT_EQ(model.printed(), "2\n1\n2\n6\n3\n2\n");
}

INSTANTIATE_TEST_SUITE_P(On, Meaning, ::testing::ValuesIn(available_targets()),
                         [](const auto& info) { return name_of(info.param); });

}  // namespace
}  // namespace stanpede::testing
