#include "inference/diagnostics/summary.hpp"

#include <gtest/gtest.h>

#include <random>

#include "inference/diagnostics/mixing.hpp"
#include "inference/diagnostics/separation.hpp"

namespace stanpede::inference {
namespace {

struct Series {
  int chains;
  int length;
  double correlation;
  double gap = 0;  // between the chains' means
  double (*shape)(double) = [](double x) { return x; };
};

// First-order autoregressions. The standard fixes minstd_rand's numbers.
Summary summarize(const Series& series) {
  std::minstd_rand random;
  std::vector<double> draws;
  for (int chain = 0; chain < series.chains; ++chain) {
    double x = 0;
    for (int draw = 0; draw < series.length; ++draw) {
      x = static_cast<double>(random()) / std::minstd_rand::modulus - 0.5 + series.correlation * x;
      draws.push_back(series.shape(x + series.gap * chain));
    }
  }
  return Summarizer(series.chains, series.length).summarize(draws);
}

void expect_figures(const Series& series, const Summary& wanted) {
  const Summary found = summarize(series);
  for (const auto figure : {&Summary::mean, &Summary::mcse, &Summary::sd, &Summary::q5, &Summary::q50,
                            &Summary::q95, &Summary::ess_bulk, &Summary::ess_tail, &Summary::r_hat}) {
    EXPECT_NEAR(found.*figure, wanted.*figure, 1e-9 * std::abs(wanted.*figure));
  }
}

// The figures are those of CmdStan 2.39's `stansummary --sig_figs=15`, for the same draws.
TEST(Summary, AgreesWithStansummaryOnIndependentDraws) {
  expect_figures({4, 1000, 0}, {0.005777502431, 0.004468640077, 0.2898412035, -0.4535275213, 0.01265941631,
                                0.4491128906, 4188.107288, 4097.561803, 1.000651294});
}

TEST(Summary, AgreesWithStansummaryOnStickyChains) {
  expect_figures({4, 1000, 0.95}, {0.1211678051, 0.08372072769, 0.8975363946, -1.265302262, 0.1024254328,
                                   1.673253621, 113.4741777, 189.5978736, 1.069783053});
}

TEST(Summary, AgreesWithStansummaryOnAntitheticChains) {
  expect_figures({4, 500, -0.7}, {-0.000572498445, 0.00514931698, 0.4183977689, -0.6954116646,
                                  -0.002329580233, 0.6811267493, 6602.059991, 1735.296712, 1.003189366});
}

TEST(Summary, AgreesWithStansummaryOnOneChainOfOddLength) {
  expect_figures({1, 333, 0.5}, {0.007162936622, 0.03644116905, 0.3370196728, -0.5256684711, -0.006640660287,
                                 0.5927286547, 83.57653987, 182.0899629, 0.9981582829});
}

TEST(Summary, AgreesWithStansummaryOnTies) {
  expect_figures(
      {3, 250, 0.5, 0, [](double x) { return std::floor(4 * x); }},
      {-0.5426666667, 0.08415925412, 1.390476221, -3, -1, 2, 266.1569514, 351.1203543, 1.004424241});
}

TEST(Summary, AgreesWithStansummaryOnHeavyTails) {
  expect_figures({4, 300, 0.2, 0, [](double x) { return 1 / x; }},
                 {-1.70243433, 1.200367072, 41.58261069, -19.91901339, -1.835094382, 15.518012, 1158.981913,
                  1211.307525, 1.003354164});
}

// Where half a chain never enters a tail, stansummary divides 0 by 0 and reports half the draws, here 800, as
// the tail's effective size. That figure is held to ArviZ's instead, whose rule for cutting the sum off
// differs a little.
TEST(Summary, FindsFewEffectiveDrawsInTheTailsOfChainsThatStayApart) {
  const Summary summary = summarize({4, 400, 0.3, 0.5});
  EXPECT_NEAR(summary.r_hat, 2.042064143, 1e-9);
  EXPECT_NEAR(summary.ess_bulk, 5.426193058, 1e-9);
  EXPECT_NEAR(summary.ess_tail, 38.128, 0.5);
}

TEST(Summary, LeavesTheDiagnosticsOfAConstantUndefined) {
  const Summary summary = summarize({2, 100, 0, 0, [](double) { return 2.5; }});
  EXPECT_EQ(summary.mean, 2.5);
  EXPECT_EQ(summary.sd, 0);
  EXPECT_TRUE(std::isnan(summary.r_hat));
  EXPECT_TRUE(std::isnan(summary.ess_bulk));
}

TEST(Summary, FindsAnInfiniteRHatForChainsThatAreEachStuck) {
  EXPECT_EQ(summarize({4, 1000, 0, 1, [](double x) { return std::round(x); }}).r_hat, HUGE_VAL);
  const std::vector<double> draws = {0.1, 0.1, 0.1, 0.7, 0.7, 0.7, 0.1, 0.1, 0.1, 0.7, 0.7, 0.7};
  EXPECT_EQ(nested_scale_reduction(draws, std::vector{0, 1, 0, 1}), HUGE_VAL);
}

// An outlier as the sort's origin leaves all other draws with one key.
TEST(Summary, OrdersDrawsThatDifferOnlyInTheirLastDigits) {
  const std::vector<double> draws = {1 + 3e-15, 1, 1 + 2e-15, 1 + 1e-15, 1e30};
  EXPECT_EQ(Summarizer(1, 5).summarize(draws).q50, 1 + 2e-15);
}

TEST(Summary, TakesValuesThatAreNotFinite) {
  const Summary infinite = summarize({2, 100, 0, 0, [](double x) { return x > 0.3 ? HUGE_VAL : 1.0; }});
  EXPECT_EQ(infinite.mean, HUGE_VAL);
  EXPECT_EQ(infinite.q50, 1);
  EXPECT_TRUE(std::isnan(summarize({2, 100, 0, 0, [](double x) { return std::log(x); }}).q50));
}

TEST(Summary, TakesTheShortestChains) {
  for (int length = 1; length < 8; ++length) {
    const Summary summary = summarize({1, length, 0});
    EXPECT_LE(std::abs(summary.mean), 0.5);
    EXPECT_TRUE(std::isnan(summary.ess_bulk));
  }
}

// The groups' means are 3 and 8, and in each the chains' means have variance 2, and the chains variance 2
// or 8.
TEST(NestedRHat, ComparesTheGroupsWithAllThatVariesWithinThem) {
  const std::vector groups = {0, 1, 0, 1};
  EXPECT_DOUBLE_EQ(nested_scale_reduction(std::vector<double>{1, 3, 5, 9, 3, 5, 7, 11}, groups),
                   std::sqrt(1 + 12.5 / 7));
  EXPECT_DOUBLE_EQ(Summarizer(4, 1, groups).summarize(std::vector<double>{2, 7, 4, 9}).nested_r_hat,
                   std::sqrt(1 + 12.5 / 2));
}

// Chains of evenly spread draws, each 1 wide, which start at these values.
std::vector<int> apart_among(const std::vector<double>& starts, int length = 200) {
  std::vector<double> draws;
  for (const double start : starts) {
    for (int draw = 0; draw < length; ++draw) draws.push_back(start + 1.0 * (draw * 7 % length) / length);
  }
  return chains_apart(draws, static_cast<int>(starts.size()));
}

TEST(ChainsApart, AreTheFewerSideOfTheWidestGap) {
  EXPECT_EQ(apart_among({0, 0.1, -9, 0.2}), std::vector{2});
  EXPECT_EQ(apart_among({0, 9, 0.1, 0.2}), std::vector{1});
  EXPECT_EQ(apart_among({5, 0, 5, 0}), (std::vector{1, 3}));
  EXPECT_EQ(apart_among({0, 2, 2, 50}), std::vector{3});
}

TEST(ChainsApart, NeedAGapThatChanceDoesNotExplain) {
  EXPECT_TRUE(apart_among({0, 0.4, 0.8, 1.2}).empty());
  EXPECT_TRUE(apart_among({0}).empty());
  EXPECT_EQ(apart_among({0, 0, 0.7}), std::vector{2});
  EXPECT_TRUE(apart_among({0, 0, 0.7}, 20).empty());
  EXPECT_TRUE(apart_among({0, 0, 9}, 4).empty());
  EXPECT_TRUE(apart_among({0, 9, NAN}).empty());
}

TEST(ChainsApart, MayBeSoForAStretch) {
  std::vector<double> draws(4000);
  for (size_t k = 0; k < draws.size(); ++k) draws[k] = static_cast<double>(k * 7 % 10) + (k < 1000 ? 3 : 0);
  EXPECT_TRUE(stretches_apart(draws, 4).empty());
  for (size_t k = 2000; k < 2330; ++k) draws[k] -= 60;
  EXPECT_TRUE(chains_apart(draws, 4).empty());
  std::vector<bool> expected(draws.size());
  std::fill_n(expected.begin() + 2000, 300, true);
  EXPECT_EQ(stretches_apart(draws, 4), expected);
}

TEST(EnergyFraction, ComparesTheMovesWithTheRange) {
  EnergyFraction fraction;
  for (const double energy : {1, 2, 3, 4, 5}) fraction.take(energy);
  EXPECT_DOUBLE_EQ(fraction.value(), 0.4);
}

}  // namespace
}  // namespace stanpede::inference
