// Programs on which a pass could go wrong, on every target.
#include <gmock/gmock.h>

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

TEST_P(Meaning, ALoopsBoundsMayLieFarApart) {
  const Subject model = subject(R"(model {
    int unset;
    for (k in 0:2147483647) { if (k > 2 + x[1]) break; target += 1; }
    for (k in 2:unset) target += 100;
  })");
  EXPECT_EQ(model.evaluate({0, 0, 0, 0, 0, 0}).log_density, 3);
}

TEST_P(Meaning, BoundsKnownOnlyAtRunTimeMayLieFarApart) {
  const Subject model = subject(R"(model {
    int first = x[1] > 1 ? 1 : -2;
    for (k in first:2147483647) { if (k > 2) break; target += 1; }
  })");
  EXPECT_EQ(model.evaluate({0, 0, 0, 0, 0, 0}).log_density, 5);
  EXPECT_EQ(model.evaluate({2, 0, 0, 0, 0, 0}).log_density, 2);
}

TEST_P(Meaning, ARangeThatRunsFarBackwardsIsEmpty) {
  const Subject model = subject(R"(model {
    int least = 2147483647;
    int most = -2147483647;
    for (n in 1:6) if (x[n] > 1) { least = min(least, n); most = max(most, n); }
    for (n in least:most) target += 1;
    target += 10 * size(x[least:most]);
  })");
  EXPECT_EQ(model.evaluate({0, 0, 0, 0, 0, 0}).log_density, 0);
  EXPECT_EQ(model.evaluate({0, 2, 0, 2, 0, 0}).log_density, 33);
}

TEST_P(Meaning, ARangeTooLongToCountIsAnError) {
  for (const char* use : {"for (n in first:last) target += 1;", "target += size(x[first:last]);"}) {
    const Subject model = subject(std::string(R"(model {
      int first = x[1] > 1 ? -2000000000 : 2;
      int last = x[1] > 1 ? 2000000000 : 4;)") +
                                  use + "}");
    EXPECT_EQ(model.evaluate({0, 0, 0, 0, 0, 0}).log_density, 3);
    const auto evaluate = [&] { model.evaluate({2, 0, 0, 0, 0, 0}); };
    EXPECT_THAT(evaluate, ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("is too long")));
  }
}

TEST_P(Meaning, BoundsThatShareAnUnknownTermDoNotWrap) {
  for (const char* range : {"(at + 2000000000):(at - 2000000000)", "(at - 2000000000):(at + 2000000000)"}) {
    const Subject model = subject(std::string(R"(model {
      int at = 0;
      for (n in 1:6) if (x[n] > 1) at += n;
      for (n in at:(at + 2)) target += n;
      if (x[1] > 1) for (n in )") +
                                  range + ") target += 1; }");
    EXPECT_EQ(model.evaluate({0, 2, 0, 0, 0, 0}).log_density, 9);
    const auto evaluate = [&] { model.evaluate({2, 0, 0, 0, 0, 0}); };
    EXPECT_THAT(evaluate, ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("is too long")));
  }
}

TEST_P(Meaning, AnAssignedZeroKeepsItsSign) {
  const Subject model(R"(
    transformed data { array[64] int place = reverse(linspaced_int_array(64, 1, 64)); }
    parameters { real x; }
    model {
      vector[64] v;
      for (n in 1:64) if (n % 2) v[place[n]] = 0; else v[place[n]] = x * n;
      for (n in 1:64) target += inv(v[n]) > 0;
    })",
                      "", GetParam());
  EXPECT_EQ(model.evaluate({1}).log_density, 64);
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

TEST_P(Meaning, AFactorLosesNoDigitsToALargeOffset) {
  const std::string program = R"(
    transformed data {
      vector[500] t = 1e7 + linspaced_vector(500, 0, 1);
      vector[500] y = 3 + 2 * t + 1e-3 * sin(100 * t);
    }
    parameters { real a; real b; }
    model { y ~ normal(a + b * t, 1e-3); })";
  const std::vector<double> near_the_mode{3.001, 2};
  const Evaluation plain = Subject(program, "", Target::Reference).evaluate(near_the_mode);
  const Evaluation merged = Subject(program, "", GetParam()).evaluate(near_the_mode);
  // One rounding of y is 4e-6 of a residual. Sums of squares would be off by 1e7 in all.
  EXPECT_NEAR(merged.log_density, plain.log_density, 0.01);
  EXPECT_NEAR(merged.gradient[0], plain.gradient[0], 2e-5 * std::fabs(plain.gradient[0]));
}

// Doubling is exact, so the plain sum has each residual to its last digit.
TEST_P(Meaning, MergingLosesNoDigitsThatThePlainSumKeeps) {
  for (const std::string change :
       {"t[1] = 1e13;", "t[700] = -2.0 ^ 60;", "t += 1e13;", "t *= 1e12;", "t[1:900] *= 1e11;"}) {
    const std::string program = R"(
      transformed data {
        vector[2000] t = sin(linspaced_vector(2000, 1, 2000));
        )" + change + R"(
        vector[2000] y = 2 * t + cos(3 * linspaced_vector(2000, 1, 2000));
      }
      parameters { real a; real b; }
      model { target += -dot_self(y - b * t - a) / 2; })";
    const Evaluation plain = Subject(program, "", Target::Reference).evaluate({0.25, 2});
    const Evaluation merged = Subject(program, "", GetParam()).evaluate({0.25, 2});
    EXPECT_NEAR(merged.log_density, plain.log_density, 1e-9) << change;
    EXPECT_NEAR(merged.gradient[0], plain.gradient[0], 1e-9) << change;
  }
}

TEST_P(Meaning, ARowsArraysKeepTheirValues) {
  const std::string program = R"(
    transformed data { matrix[600, 64] X = to_matrix(sin(linspaced_vector(38400, 1, 38400)), 600, 64); }
    parameters { real scale; matrix[64, 10] W; }
    model {
      matrix[600, 10] score = tanh(scale * X) * W;
      for (n in 1:600) (n % 10 + 1) ~ categorical_logit(score[n]');
    })";
  std::vector<double> at(641);
  for (size_t k = 0; k < at.size(); ++k) at[k] = std::cos(static_cast<double>(k)) / 2;
  const Evaluation wanted = Subject(program, "", Target::Cpu).evaluate(at);
  const Subject subject(program, "", GetParam() == Target::Reference ? Target::Optimised : GetParam());
  const Evaluation got = subject.evaluate(at);
  EXPECT_NEAR(got.log_density, subject.plain_log_density(at), 1e-9);
  EXPECT_THAT(got.gradient, ::testing::Pointwise(::testing::DoubleNear(1e-9), wanted.gradient));
}

// NVIDIA's compiler once gave the adjoint's indirect accesses the addresses of another buffer.
TEST_P(Meaning, RepeatedIndexesKeepTheLastValueInAHessian) {
  const std::string program = R"(
    transformed data { array[1025] int column; for (i in 1:1025) column[i] = 1 + (i * i + i %/% 7) % 5; }
    parameters { real<lower=0> s; vector[5] beta; vector[1025] z; }
    model { vector[5] mu = log1p(s) * beta; mu[column] += 0.2 * z; target += 1 + sin(mu); })";
  std::vector<double> point(1031);
  for (size_t k = 0; k < point.size(); ++k) point[k] = std::sin(1.0 + static_cast<double>(k));
  const std::vector<double> found = Subject(program, "", GetParam()).hessian_times(point, point);
  const std::vector<double> plain = Subject(program, "", Target::Reference).hessian_times(point, point);
  ASSERT_EQ(found.size(), point.size());
  for (size_t k = 0; k < point.size(); ++k) ASSERT_NEAR(found[k], plain[k], 1e-12) << k;
}

TEST_P(Meaning, MergedRowsAreStillChecked) {
  const Subject model =
      subject("model { linspaced_vector(100, 0, 1) ~ normal(linspaced_vector(100, 1, 3) / x[1], x[2]); }");
  EXPECT_EQ(model.evaluate({1, 1, 0, 0, 0, 0}).rejection, "");
  EXPECT_NE(model.evaluate({0, 1, 0, 0, 0, 0}).rejection, "");
  EXPECT_NE(model.evaluate({1, -1, 0, 0, 0, 0}).rejection, "");
}

// Past 16 unknowns, Newton's method works with LU factors. Both systems need pivoting.
TEST(Solvers, LargeImplicitSystemsAgreeWithExplicitOnes) {
  const auto gradient = [](const std::string& solution) {
    const std::string program = R"(
      functions {
        vector rates(real t, vector y, vector x) { return x .* reverse(y) * 9 - 5 * y .* y .* y; }
        vector gap(vector y, vector x) { return reverse(exp(y)) - append_row(x, append_row(2 * x, 3 * x)); }
      }
      parameters { vector[6] x; }
      model { vector[6] start = rep_vector(1, 6); target += sum(sin(cumulative_sum()" +
                                solution + "))); }";
    return Subject(program, "", Target::Cpu).evaluate({0.3, 0.7, 1.1, 0.2, 0.4, 0.9}).gradient;
  };
  const std::pair<const char*, const char*> twins[] = {
      {"ode_bdf(rates, start, 0, {1}, x)[1]",
       "ode_rk45_tol(rates, start, 0, {1}, 1e-11, 1e-11, 100000, x)[1]"},
      {"solve_newton(gap, zeros_vector(18), x)", "reverse(log(append_row(x, append_row(2 * x, 3 * x))))"}};
  for (const auto& [implicit, plain] : twins) {
    const std::vector<double> found = gradient(implicit), expected = gradient(plain);
    ASSERT_EQ(found.size(), 6) << implicit;
    for (int k = 0; k < 6; ++k) EXPECT_NEAR(found[k], expected[k], 1e-7) << implicit;
  }
}

INSTANTIATE_TEST_SUITE_P(On, Meaning, ::testing::ValuesIn(available_targets()),
                         [](const auto& info) { return name_of(info.param); });

}  // namespace
}  // namespace stanpede::testing
