// What the passes make of common kinds of model. These catch a slowdown without a stopwatch.
#include <gtest/gtest.h>

#include "analysis/cost.hpp"
#include "analysis/trip_counts.hpp"
#include "ir/runtime.hpp"
#include "support/harness.hpp"
#include "targets/cpu/passes/reuse.hpp"

namespace stanpede::testing {
namespace {

using ir::Op;
using ir::Stmt;

const std::string kRegression = R"(
  data { int N; }
  transformed data {
    int K = 6;
    int G = 7;
    matrix[N, K] X;
    array[N] int y;
    array[N] int count;
    array[N] int group;
    for (n in 1:N) {
      for (k in 1:K) X[n, k] = sin(n * sqrt(k));
      y[n] = n % 2;
      count[n] = n % 9;
      group[n] = 1 + n % G;
    }
  }
  parameters { vector[K] beta; real alpha; vector[G] effect; real<lower=0> phi; }
)";

class Shape {
 public:
  explicit Shape(const std::string& blocks, int rows = 1000)
      : rows_(rows),
        program_(Subject(kRegression + blocks, "{\"N\": " + std::to_string(rows) + "}", Target::Optimised)
                     .optimised_gradient()) {}

  Shape reusing_elements() const { return {rows_, targets::cpu::reuse_elements(program_).value()}; }

  int size() const { return analysis::statement_count(body()); }

  int count(const std::function<bool(const Stmt&)>& matches) const {
    int found = 0;
    ir::walk(body(), [&](const Stmt& stmt) { found += matches(stmt) ? 1 : 0; });
    return found;
  }

  int count(Op op) const {
    return count([&](const Stmt& stmt) { return stmt.op == op; });
  }
  int passes_over_rows() const {
    return count([&](const Stmt& stmt) { return is_over_rows(stmt); });
  }

  int longest_loop() const {
    int longest = 0;
    ir::walk(body(), [&](const Stmt& stmt) {
      if (stmt.is_loop()) longest = std::max(longest, stmt.operands[0]->as_int().value_or(0));
    });
    return longest;
  }

  int per_row(Op op) const {
    return count([&](const Stmt& stmt) {
      return stmt.op == op && analysis::frequency(stmt.parent, &body()) >= rows_;
    });
  }

  // Arrays as long as the data that the gradient makes.
  int long_temporaries() const {
    return count([&](const Stmt& stmt) {
      return stmt.op != Op::Data && !stmt.results.empty() && analysis::likely_size(stmt.result()) >= rows_;
    });
  }

 private:
  Shape(int rows, ir::Program program) : rows_(rows), program_(std::move(program)) {}

  const ir::Block& body() const { return *program_.entry().body; }
  bool is_over_rows(const Stmt& stmt) const { return stmt.is_loop() && stmt.operands[0]->is(rows_); }

  int rows_;
  ir::Program program_;
};

const char* const kLogistic[] = {
    "model { y ~ bernoulli_logit_glm(X, alpha, beta); }",
    "model { y ~ bernoulli_logit(alpha + X * beta); }",
    "model { for (n in 1:N) y[n] ~ bernoulli_logit(alpha + X[n] * beta); }",
    R"(transformed parameters { vector[N] eta; for (n in 1:N) { eta[n] = alpha; for (k in 1:K) eta[n] += X[n, k] * beta[k]; } }
       model { real lp = 0; for (n in 1:N) lp += bernoulli_logit_lpmf(y[n] | eta[n]); target += lp; })",
};

TEST(Shape, EachSpellingOfTheLogisticModelReadsXOnce) {
  for (const char* model : kLogistic) {
    SCOPED_TRACE(model);
    const Shape shape(model);
    EXPECT_EQ(shape.passes_over_rows(), 1);
    EXPECT_EQ(shape.long_temporaries(), 0);
    EXPECT_EQ(shape.per_row(Op::Exp), 1);
    EXPECT_EQ(shape.count(Op::Loop), 0);
  }
}

TEST(Shape, TheIrDoesNotGrowWithTheData) {
  for (const char* model : {kLogistic[0], kLogistic[2]}) {
    EXPECT_EQ(Shape(model, 100).size(), Shape(model, 1000000).size()) << model;
  }
}

TEST(Shape, VaryingEffectsFuseWithTheLikelihood) {
  const Shape shape(R"(model {
    vector[N] mu = rep_vector(alpha, N);
    for (n in 1:N) mu[n] += effect[group[n]];
    target += poisson_log_glm_lpmf(count | X, mu, beta);
  })");
  EXPECT_EQ(shape.passes_over_rows(), 1);
  EXPECT_EQ(shape.long_temporaries(), 0);
  EXPECT_EQ(shape.count(Op::Lgamma), 0) << "log(count!) depends on the data alone";
}

TEST(Shape, BranchesAndScratchArraysStayInOnePass) {
  const Shape shape(R"(model {
    vector[5] terms;
    for (n in 1:N) {
      if (count[n] == 0) {
        target += bernoulli_logit_lpmf(1 | alpha);
      } else {
        for (k in 1:5) terms[k] = beta[k] * X[n, k];
        target += log_sum_exp(terms);
      }
    }
  })");
  EXPECT_EQ(shape.passes_over_rows(), 1);
  EXPECT_EQ(
      shape.count([](const Stmt& stmt) { return stmt.op == Op::Loop && stmt.parent->owner == nullptr; }), 0);
}

TEST(Shape, RunningOffsetsDoNotKeepALoopSequential) {
  const Shape shape(R"(model {
    int first = 1;
    for (g in 1:G) {
      segment(y, first, count[g]) ~ bernoulli_logit(effect[g]);
      first += count[g];
    }
  })");
  EXPECT_EQ(shape.count(Op::Loop), 0);
  EXPECT_EQ(
      shape.count([](const Stmt& stmt) { return stmt.site && stmt.site->kind == ir::Site::Kind::Guard; }), 0);
}

TEST(Shape, AnArrayFilledInRaggedPiecesNeedsNoLoop) {
  const Shape shape(R"(model {
    vector[N] mu = rep_vector(alpha, N);
    int first = 1;
    for (g in 1:G) {
      mu[first:first + 9 * count[g] - 1] = effect[g] + X[first:first + 9 * count[g] - 1] * beta;
      first += 9 * count[g];
    }
    y ~ bernoulli_logit(mu);
  })");
  EXPECT_EQ(shape.count(Op::Loop), 0);
}

TEST(Shape, ARecurrenceWithinEachRowTapesOnlyScalars) {
  const Shape shape(R"(model {
    for (n in 1:N) {
      vector[2] q = rep_vector(0, 2);
      for (k in 1:K) q[1 + count[k] % 2] += phi * (X[n, k] - q[1]);
      target += -dot_self(q);
    }
  })");
  EXPECT_EQ(shape.passes_over_rows(), 1);
  EXPECT_EQ(shape.count(Op::Loop), 2);
  EXPECT_EQ(
      shape.count([](const Stmt& stmt) { return stmt.op == Op::NewTape && stmt.result()->type.rank > 0; }),
      0);
}

TEST(Shape, CountingWhilesBecomeLoops) {
  const Shape shape(R"(model {
    for (n in 1:N) {
      real s = alpha;
      int k = 1;
      while (k <= min(count[n], K)) { s = sin(s * beta[k]); k += 1; }
      for (j in 1:K) { if (s > 2) break; s *= beta[j]; }
      target += s;
    }
  })");
  EXPECT_EQ(shape.count(Op::While), 0);
}

TEST(Shape, WhatFollowsCheaplyFromATapeIsNotTaped) {
  const Shape shape("model { real s = alpha; for (n in 1:N) s += phi * (X[n, 1] - s) * s; target += s; }");
  EXPECT_EQ(shape.count(Op::NewTape), 1);
}

TEST(Shape, ALongRecurrenceNeverSavesItsArray) {
  const Shape shape(R"(model {
    matrix[N, K] state;
    state[1] = beta';
    for (n in 2:N) state[n] = tanh(state[n - 1] * alpha + X[n]);
    target += sum(state);
  })");
  EXPECT_EQ(
      shape.count([](const Stmt& stmt) { return stmt.op == Op::NewTape && stmt.result()->type.rank == 2; }),
      0);
}

TEST(Shape, InvariantArraysLeaveTheLoop) {
  EXPECT_EQ(Shape("model { for (n in 1:N) target += X[n] * softmax(beta); }").per_row(Op::Exp), 0);
}

TEST(Shape, ALogLinkCostsNoLogarithm) {
  EXPECT_EQ(Shape("model { count ~ poisson(exp(X * beta)); }").per_row(Op::Log), 0);
}

TEST(Shape, AFunctionOfFewValuesIsLookedUp) {
  const Shape shape("model { for (n in 1:N) target += X[n, 1] * lgamma(count[n] + phi); }");
  EXPECT_EQ(shape.per_row(Op::Lgamma), 0);
  EXPECT_EQ(shape.per_row(Op::Log), 0);
}

TEST(Shape, AMixtureTakesItsLogarithmsOnce) {
  const Shape shape(R"(model {
    vector[K] weights = softmax(beta);
    vector[K] scales = 1 + square(beta);
    for (n in 1:N) {
      vector[K] terms;
      for (k in 1:K) terms[k] = log(weights[k]) + normal_lpdf(X[n, 1] | beta[k], scales[k]);
      target += log_sum_exp(terms);
    }
  })");
  EXPECT_EQ(shape.per_row(Op::Log), 1);
  EXPECT_EQ(shape.per_row(Op::Exp), 2);
  EXPECT_EQ(shape.reusing_elements().per_row(Op::Exp), 1);
}

TEST(Shape, ALogarithmComesBeforeItsGather) {
  const Shape shape(R"(model {
    matrix[G, K] table = 1 + square(effect * beta');
    for (n in 1:N) for (k in 1:K) target += sin(X[n, k] * log(table[group[n], k]));
  })");
  EXPECT_EQ(shape.per_row(Op::Log), 0);
}

TEST(Shape, OneDecompositionServesValuesAndVectors) {
  const Shape shape(R"(model {
    matrix[20, 20] S = add_diag(crossprod(X[1:20]' * phi), 1);
    target += eigenvectors_sym(S)[1] * eigenvalues_sym(S);
  })");
  EXPECT_EQ(shape.count([](const Stmt& stmt) {
    return stmt.routine && stmt.routine->name == std::string("symmetric_eigen");
  }),
            1);
}

TEST(Shape, AThinProductOfLargeMatricesGoesToTheLibrary) {
  const auto routines = [](const std::string& inner) {
    return Shape("model { target += tanh(rep_matrix(X[:, 1], " + inner + ") * rep_matrix(beta', " + inner +
                 ")); }")
        .count(Op::Routine);
  };
  EXPECT_EQ(routines("50"), 0);
  EXPECT_GT(routines("500"), 0);
}

TEST(Shape, EqualRowsAreMerged) {
  const Shape shape("model { y ~ bernoulli_logit(effect[group] + alpha * to_vector(count)); }");
  EXPECT_EQ(shape.longest_loop(), 128) << "2 outcomes, 7 groups and 9 counts, rounded up";
}

TEST(Shape, RowsNeedNotBeEqualInWhatIsOnlyAdded) {
  EXPECT_EQ(Shape("model { exp(X[:, 1]) ~ exponential(exp(effect[group])); }").longest_loop(), 8);
}

TEST(Shape, TheCostOfAGaussianLinearModelDoesNotGrowWithTheData) {
  for (const char* model :
       {"model { to_vector(count) ~ normal_id_glm(X, alpha, beta, phi); }",
        "model { for (n in 1:N) count[n] ~ normal(alpha + X[n] * beta, phi); }",
        "model { target += -dot_self(to_vector(y) - X * beta) / phi; }",
        "model { for (n in 2:N) X[n, 1] ~ normal(alpha * (X[n - 1, 1] * X[n, 2]), phi); }"}) {
    EXPECT_LE(Shape(model, 5000).longest_loop(), 8) << model;
  }
}

TEST(Shape, GroupsShareOneFactorUnlessTheirSlopesDiffer) {
  EXPECT_EQ(Shape("model { to_vector(count) ~ normal(effect[group] + X * beta, phi); }").longest_loop(), 16);
  EXPECT_EQ(Shape("model { to_vector(count) ~ normal(effect[group] .* X[:, 1], phi); }").longest_loop(), 24);
}

}  // namespace
}  // namespace stanpede::testing
