// Counts in groups, with non-centred effects.
transformed data {
  int J = 8;
  real true_mu = normal_rng(1, 1);
  real true_tau = abs(normal_rng(0, 1));
  vector[J] true_effect = to_vector(normal_rng(rep_vector(true_mu, J), true_tau));
  array[J] int y = poisson_log_rng(true_effect);
}
parameters {
  real mu;
  real<lower=0> tau;
  vector<offset=mu, multiplier=tau>[J] effect;
}
model {
  mu ~ normal(1, 1);
  tau ~ normal(0, 1);
  effect ~ normal(mu, tau);
  y ~ poisson_log(effect);
}
generated quantities {
  array[5] int below = {mu < true_mu, tau < true_tau, effect[1] < true_effect[1], effect[J] < true_effect[J],
                        poisson_log_lpmf(y | effect) < poisson_log_lpmf(y | true_effect)};
}
