// The forms of IR that the passes rely on.
#include <gtest/gtest.h>

#include <algorithm>

#include "library/library.hpp"
#include "lower/lowered.hpp"
#include "passes/simplify/dead_code.hpp"

namespace stanpede::testing {
namespace {

using ir::Op;

class Density {
 public:
  explicit Density(const std::string& stan, const std::string& json = "{}")
      : program_(lowered(stan, json).density({})) {
    ir::verify(program_, "lower");
    passes::remove_dead_code(program_);
    ir::walk(*program_.entry().body, [&](const ir::Stmt& stmt) { stmts_.push_back(&stmt); });
  }

  size_t size() const { return stmts_.size(); }
  size_t functions() const { return program_.functions.size(); }
  int count(Op op) const { return std::ranges::count(stmts_, op, &ir::Stmt::op); }
  const ir::Stmt& first(Op op) const { return **std::ranges::find(stmts_, op, &ir::Stmt::op); }

 private:
  ir::Program program_;
  std::vector<const ir::Stmt*> stmts_;
};

TEST(Shape, DoesNotGrowWithTheData) {
  const std::string stan = R"(
    data { int N; }
    parameters { matrix[N, 8] x; vector[8] beta; vector<lower=0>[N] scale; }
    model {
      x * beta ~ normal(0, scale);
      for (n in 2:N) scale[n] ~ lognormal(x[n - 1] * beta, 1);
    })";
  EXPECT_EQ(Density(stan, R"({"N": 10000})").size(), Density(stan, R"({"N": 1000000})").size());
}

TEST(Shape, ChainedIndexesAreOneRead) {
  const Density density("parameters { array[9] matrix[9, 9] x; } model { target += x[2]'[3, 2:8][4]; }");
  EXPECT_EQ(density.size(), 1);
  EXPECT_EQ(density.count(Op::Index), 1);
}

TEST(Shape, AnElementIsAssignedByOneUpdate) {
  const Density density(R"(
    parameters { real x; }
    model {
      array[9] matrix[9, 9] a;
      for (i in 1:9) a[i][2, i] += x;
      target += a[1, 2, 3];
    })");
  ASSERT_EQ(density.count(Op::Update), 1);
  EXPECT_EQ(density.count(Op::Map), 0);
  EXPECT_TRUE(density.first(Op::Update).operands.back()->is(Op::Add));
}

TEST(Shape, ALoopCarriesOnlyWhatItAssigns) {
  const Density density(R"(
    parameters { vector[9] x; }
    model {
      real scale = x[1];
      real total = 0;
      for (i in 1:9) {
        real term = x[i] * scale;
        if (term < 0) continue;
        total += term;
      }
      target += total * scale;
    })");
  ASSERT_EQ(density.count(Op::Loop), 1);
  EXPECT_EQ(density.first(Op::Loop).results.size(), 1);
  EXPECT_EQ(density.count(Op::While), 0);
}

TEST(Shape, AnEarlyReturnIsOneBranch) {
  const Density density(R"(
    functions { real f(real x) { if (x < 0) return exp(x); return sin(x); } }
    parameters { real x; }
    model { target += f(x); })");
  EXPECT_EQ(density.count(Op::If), 1);
  EXPECT_EQ(density.functions(), 1);
}

TEST(Shape, ARejectionIsOneCheck) {
  const Density density(R"(parameters { real x; } model { if (x < 0) reject("x is ", x); })");
  EXPECT_EQ(density.count(Op::Check), 1);
  EXPECT_EQ(density.count(Op::If), 0);
}

TEST(Shape, OnlyRecursionIsCalled) {
  const Density density(R"(
    functions { real f(real x) { return x > 1 ? f(x / 2) + f(x / 3) : x; } }
    parameters { real x; }
    model { target += f(x) + f(2 * x); })");
  EXPECT_EQ(density.functions(), 2);
}

TEST(Shape, ExpansionIsBounded) {
  std::string functions = "real f0(real x) { return sin(x); }";
  for (int k = 1; k <= 17; ++k) {
    const std::string inner = "f" + std::to_string(k - 1);
    functions += "real f" + std::to_string(k) + "(real x) { return " + inner + "(" + inner + "(x)); }";
  }
  const Density density("functions {" + functions + "} parameters { real x; } model { target += f17(x); }");
  EXPECT_GT(density.functions(), 1);
  EXPECT_LT(density.size(), 1 << 17);
}

TEST(Shape, IndexesThatTheDataKeepsInRangeNeedNoGuard) {
  const std::string stan = "data { array[5] int g; } parameters { vector[6] a; } model { target += a[g]; }";
  EXPECT_EQ(Density(stan, R"({"g": [1, 6, 2, 2, 3]})").count(Op::Check), 0);
  EXPECT_EQ(Density(stan, R"({"g": [1, 7, 2, 2, 3]})").count(Op::Check), 1);
}

TEST(Library, EveryDefinitionParsesUnderItsIndexedName) {
  ASSERT_GT(library::names().size(), 500);
  for (const std::string_view name : library::names()) {
    for (const syntax::Function& function : library::overloads(name)) EXPECT_EQ(function.name, name);
  }
}

}  // namespace
}  // namespace stanpede::testing
