// A logistic regression, for which float32 is fine enough.
data {
  int N;
}
transformed data {
  vector[N] x = to_vector(normal_rng(rep_vector(0, N), 1));
  vector[N] z = to_vector(normal_rng(rep_vector(0, N), 1));
  array[N] int y = bernoulli_logit_rng(0.5 + x - z);
}
parameters {
  real a, b, c;
}
model {
  y ~ bernoulli_logit(a + b * x + c * z);
}
