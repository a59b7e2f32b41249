// Positive effects under a sparse prior. Most pile up at 0, and the data limit them firmly from above.
transformed data {
  int N = 40, K = 4;
  matrix[N, K] X;
  for (n in 1:N) for (k in 1:K) X[n, k] = uniform_rng(0, 1);
  vector[K] true_effect = to_vector(gamma_rng(rep_vector(0.25, K), 1));
  array[N] real y = normal_rng(X * true_effect, 0.2);
}
parameters {
  vector<lower=0>[K] effect;
}
model {
  effect ~ gamma(0.25, 1);
  y ~ normal(X * effect, 0.2);
}
generated quantities {
  array[4] int below = {effect[1] < true_effect[1], effect[K] < true_effect[K], min(effect) < min(true_effect),
                        normal_lpdf(y | X * effect, 0.2) < normal_lpdf(y | X * true_effect, 0.2)};
}
