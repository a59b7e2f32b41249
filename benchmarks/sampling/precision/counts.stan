// Poisson counts near 100,000, whose terms cancel to a millionth.
data {
  int N;
}
transformed data {
  vector[N] x = to_vector(normal_rng(rep_vector(0, N), 1));
  array[N] int y = poisson_log_rng(log(1e5) + 0.1 * x);
}
parameters {
  real a, b;
}
model {
  y ~ poisson_log(a + b * x);
}
