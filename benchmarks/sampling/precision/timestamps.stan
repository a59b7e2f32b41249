// A day of Unix times as a predictor. Float32 rounds them to two minutes.
data {
  int N;
}
transformed data {
  vector[N] time = to_vector(uniform_rng(rep_vector(1.7e9, N), 1.7e9 + 86400));
  array[N] int y = bernoulli_logit_rng((time - 1.7e9 - 43200) / 20000);
}
parameters {
  real<offset=1.7e9, multiplier=1e4> midpoint;
  real<multiplier=1e-5> slope;
}
model {
  midpoint ~ normal(1.7e9, 1e5);
  y ~ bernoulli_logit(slope * (time - midpoint));
}
