// What the most used densities cost for each row, for value and gradient together.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <optional>

#include "ir/views.hpp"
#include "support/harness.hpp"

namespace stanpede {
namespace {

using ir::Op;

constexpr int kRows = 1000;

struct Cost {
  int exponentials = 0;
  int logarithms = 0;
  int divisions = 0;
  int gammas = 0;
};

// Nothing if no loop over the rows is left, as when sufficient statistics stand for them.
std::optional<Cost> cost_of_a_row(const std::string& term) {
  const testing::Subject subject(fmt::format(R"(
    transformed data {{
      int N = {};
      matrix[N, 2] X = to_matrix(sin(linspaced_vector(2 * N, 1, 2 * N)), N, 2);
      vector[N] y = exp(X[:, 1]);
      array[N] int count = to_int(to_array_1d(5000 * y));
      array[N] int trials = rep_array(20000, N);
      array[N] int bit = to_int(to_array_1d(y / 2));
    }}
    parameters {{ real a; vector[2] b; real<lower=0> s; real<lower=0> nu; vector[N] u; }}
    model {{ vector[N] eta = a + X * b; target += {}; }})",
                                             kRows, term),
                                 "", testing::Target::Optimised);
  const ir::Program program = subject.optimised_gradient();
  Cost cost;
  bool has_loop = false;
  ir::walk(*program.entry().body, [&](ir::Stmt& loop) {
    if (const auto counted = ir::as<ir::CountedOp>(loop); !counted || !counted->trip_count()->is(kRows))
      return;
    has_loop = true;
    ir::walk(loop, [&](const ir::Stmt& stmt) {
      cost.exponentials += stmt.op == Op::Exp || stmt.op == Op::Expm1 ? 1 : 0;
      cost.logarithms += stmt.op == Op::Log || stmt.op == Op::Log1p ? 1 : 0;
      cost.divisions += stmt.op == Op::Div && stmt.result()->is_real() ? 1 : 0;
      cost.gammas += stmt.op == Op::Lgamma ? 1 : 0;
    });
  });
  return has_loop ? std::optional(cost) : std::nullopt;
}

TEST(Cost, HotDensitiesStayWithinTheirBudgets) {
  const std::vector<std::pair<std::string, Cost>> budgets{
      // With a parameter for each row, the Gaussian densities have no sufficient statistics.
      {"normal_lpdf(y | eta + u, s)", {0, 0, 0}},
      {"normal_lpdf(y | a, exp(eta))", {1, 1, 1}},
      {"normal_id_glm_lpdf(y | X, u, b, s)", {0, 0, 0}},
      {"lognormal_lpdf(y | eta + u, s)", {0, 0, 0}},
      {"student_t_lpdf(y | nu, eta, s)", {0, 1, 1}},
      {"gamma_lpdf(y | s, s * exp(-eta))", {1, 1, 1}},
      {"bernoulli_logit_lpmf(bit | eta)", {1, 1, 1}},
      {"bernoulli_logit_glm_lpmf(bit | X, a, b)", {1, 1, 1}},
      {"bernoulli_lpmf(bit | inv_logit(eta))", {1, 1, 2}},
      {"binomial_logit_lpmf(count | trials, eta)", {1, 1, 1}},
      {"poisson_log_lpmf(count | eta)", {1, 0, 0}},
      {"poisson_log_glm_lpmf(count | X, a, b)", {1, 0, 0}},
      {"poisson_lpmf(count | exp(eta))", {1, 1, 1}},
      {"neg_binomial_2_log_lpmf(count | eta, s)", {1, 3, 2}},
      {"neg_binomial_2_log_glm_lpmf(count | X, a, b, s)", {1, 3, 2}},
      {"neg_binomial_2_lpmf(count | exp(eta), s)", {1, 4, 3}},
      {"beta_proportion_lpdf(y / 3 | inv_logit(eta), s)", {1, 2, 5, 2}},
  };
  for (const auto& [term, budget] : budgets) {
    const std::optional<Cost> cost = cost_of_a_row(term);
    ASSERT_TRUE(cost) << term << " has no loop over the rows to count in";
    EXPECT_LE(cost->exponentials, budget.exponentials) << term;
    EXPECT_LE(cost->logarithms, budget.logarithms) << term;
    EXPECT_LE(cost->divisions, budget.divisions) << term;
    EXPECT_LE(cost->gammas, budget.gammas) << term;
  }
}

}  // namespace
}  // namespace stanpede
