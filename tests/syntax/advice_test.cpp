#include "syntax/advice/advice.hpp"

#include <gmock/gmock.h>

#include "syntax/loading.hpp"

namespace stanpede::syntax {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> advice_on(const std::string& text) {
  std::vector<Advice> advice;
  const auto program = load(text);
  for (const auto find : {find_misleading_operators, find_unassigned_variables, find_doubtful_parameters,
                          find_doubtful_distributions}) {
    find(*program, advice);
  }
  std::vector<std::string> texts;
  for (const Advice& each : advice) texts.push_back(each.text);
  return texts;
}

TEST(Advice, IsSilentOnASoundModel) {
  EXPECT_THAT(advice_on(R"(
    functions { void prior_lp(real s) { if (s < 0) reject("negative"); s ~ exponential(1); } }
    data { int N; vector[N] y; }
    parameters { real mu; real<lower=0> sigma; vector[N] z; real<lower=0> rate; }
    transformed parameters { vector[N] eta; real lprior = normal_lpdf(mu | 0, 5); for (n in 1:size(eta)) eta[n] = mu + z[n]; }
    model {
      prior_lp(sigma); target += lprior; (2 * z - 1) ~ std_normal();
      log(rate) ~ normal(0, 1); target += -log(rate);
      if (rows(z) > N %/% 2) y ~ normal(eta, sigma);
    })"),
              ElementsAre());
}

TEST(Advice, NamesEachMistake) {
  const struct {
    const char* parameters;
    const char* model;
    const char* expected;
  } cases[] = {
      {"real a;", "real b = a;", "The parameter a was declared but was not used"},
      {"real a;", "1 ~ normal(a, 1);", "The parameter a has no priors"},
      {"real a;", "a ~ std_normal(); target += normal_lpdf(a | 0, 1);", "a already has a prior"},
      {"real<lower=0, upper=5> a;", "a ~ std_normal();", "two fixed bounds"},
      {"real<lower=1, upper=-1> a;", "a ~ std_normal();", "not below its upper bound"},
      {"real a;", "real b = exp(a); b ~ std_normal();", "Jacobian"},
      {"real a;", "a ~ std_normal(); real b = a; if (b > 0) 1 ~ normal(a, 1);", "depends on a."},
      {"real a;", "a ~ gamma(2, 1);", "Declare it with <lower=0>"},
      {"real a;", "a ~ std_normal(); 1 ~ bernoulli(a);", "Declare it with <lower=0, upper=1>"},
      {"vector[2] a;", "a ~ dirichlet([1, 1]');", "Declare it with simplex"},
      {"real a;", "a ~ normal(0, -1);", "normal does not take -1"},
      {"real<lower=0> a;", "a ~ uniform(0, 2);", "the same bounds"},
      {"real<lower=0> a;", "a ~ inv_gamma(0.01, 0.01);", "looks vague"},
      {"corr_matrix[2] a;", "a ~ lkj_corr(2);", "lkj_corr_cholesky"},
      {"real a;", "a ~ normal(0, 1000);", "1000 is far from 1"},
      {"", "real b; for (n in 1:2) b += n;", "b is read before it has a value"},
      {"", "target += 0 < 2 <= 1;", "For a range"},
      {"", "target += 1 / 2;", "drops the remainder"},
  };
  for (const auto& [parameters, model, expected] : cases) {
    EXPECT_THAT(advice_on(std::string("parameters {") + parameters + "} model {" + model + "}"),
                ElementsAre(HasSubstr(expected)));
  }
  EXPECT_THAT(advice_on("generated quantities { real a; }"), ElementsAre(HasSubstr("never given a value")));
}

}  // namespace
}  // namespace stanpede::syntax
