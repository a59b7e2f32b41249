// A logistic regression that simulates its own data, at the size that data.json asks for.
data {
  int<lower=1> N;
  int<lower=1> K;
}
transformed data {
  real true_alpha = -0.5;
  vector[K] true_beta = linspaced_vector(K, -2, 2) / sqrt(K);
  matrix[N, K] X;
  for (n in 1:N) {
    for (k in 1:K) {
      X[n, k] = std_normal_rng();
    }
  }
  array[N] int y = bernoulli_logit_rng(true_alpha + X * true_beta);
}
parameters {
  real alpha;
  vector[K] beta;
}
model {
  alpha ~ normal(0, 2);
  beta ~ std_normal();
  y ~ bernoulli_logit(alpha + X * beta);
}
generated quantities {
  // How far a draw is from the coefficients that made the data.
  real largest_error = fmax(abs(alpha - true_alpha), max(abs(beta - true_beta)));
}
