// A regression with strongly correlated predictors.
transformed data {
  int N = 20;
  int K = 3;
  matrix[N, K] x;
  for (n in 1 : N) {
    for (k in 1 : K) {
      x[n, k] = (1 + 0.1 * n) ^ (k - 1);
    }
  }
  vector[K] true_beta = to_vector(normal_rng(rep_vector(0, K), 2));
  real true_sigma = lognormal_rng(0, 0.5);
  vector[N] y = to_vector(normal_rng(x * true_beta, true_sigma));
}
parameters {
  vector[K] beta;
  real<lower=0> sigma;
}
model {
  beta ~ normal(0, 2);
  sigma ~ lognormal(0, 0.5);
  y ~ normal(x * beta, sigma);
}
generated quantities {
  array[5] int below = {beta[1] < true_beta[1], beta[2] < true_beta[2], beta[3] < true_beta[3], sigma < true_sigma,
                        normal_lpdf(y | x * beta, sigma) < normal_lpdf(y | x * true_beta, true_sigma)};
}
