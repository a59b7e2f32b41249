#include "analysis/cost.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "ir/builder.hpp"

namespace stanpede::analysis {
namespace {

using namespace ir;

class Estimates : public testing::Test {
 protected:
  Value* between(int low, int high) {
    return b.apply(Op::Min, {b.apply(Op::Max, {unknown, b.integer(low)}), b.integer(high)});
  }

  // A loop that takes the exponential of its carry.
  const Stmt& exponentials(Value* count) {
    return *b.loop(count, {x},
                   [&](Value*, const Values& carries) { return Values{b.apply(Op::Exp, carries)}; })[0]
                ->def;
  }

  Program program;
  Builder b{program.add("f")};
  Value* x = b.parameter(kReal);
  Value* unknown = b.apply(Op::ToInt, {x});
};

TEST_F(Estimates, DifferOnlyForACountThatHasAUsefulBound) {
  const auto both = [](const Value* count) {
    return std::pair(likely_count(count, Estimate::Longest), likely_count(count, Estimate::Typical));
  };
  constexpr double kGuess = kGuessedTripCount;
  EXPECT_EQ(both(b.integer(5000)), std::pair(5000.0, 5000.0));
  EXPECT_EQ(both(unknown), std::pair(kGuess, kGuess));
  EXPECT_EQ(both(between(0, 3)), std::pair(3.0, 3.0));
  EXPECT_EQ(both(between(0, 5000)), std::pair(5000.0, kGuess));
  EXPECT_EQ(both(between(100, 5000)), std::pair(5000.0, 100.0));
}

TEST_F(Estimates, ALoopCostsItsPriceAndEachRunOfItsBody) {
  CostTable table{.price = [](const Stmt& stmt) { return stmt.op == Op::Exp ? 7.0 : 100.0; },
                  .entry = [](const Block&) { return 2.0; }};
  const Stmt& loop = exponentials(b.integer(10));
  EXPECT_EQ(cost_of(loop, table), 190);
  table.revise = [](const Stmt&, double cost) { return cost / 2; };
  EXPECT_EQ(cost_of(loop, table), 95);
}

TEST_F(Estimates, WhatNeverRunsIsFree) {
  const CostTable table{.price = [](const Stmt& stmt) { return stmt.op == Op::Exp ? HUGE_VAL : 0.0; },
                        .runs = [](const Stmt&) { return 0.0; }};
  EXPECT_EQ(cost_of(exponentials(unknown), table), 0);
}

}  // namespace
}  // namespace stanpede::analysis
