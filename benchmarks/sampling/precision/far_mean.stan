// A normal whose mean is 100,000 deviations from zero.
data {
  int N;
}
transformed data {
  vector[N] x = to_vector(normal_rng(rep_vector(0, N), 1));
  vector[N] y = to_vector(normal_rng(1e5 + x, exp(0.1 * x)));
}
parameters {
  real<offset=1e5> a;
  real b, c, d;
}
model {
  y ~ normal(a + b * x, exp(c + d * x));
}
