// `terms` sets what a gradient costs, and so how easily a run is stopped in a chosen stage.
data {
  int terms;
}
parameters {
  vector[2] x;
  real<lower=0> scale;
}
model {
  x[1] ~ normal(3, 1);
  x[2] ~ normal(x[1], 0.2);
  scale ~ gamma(5, 5);
  for (n in 1 : terms) {
    target += cos(scale * n) / terms;
  }
}
generated quantities {
  real next = normal_rng(x[1], scale);
}
