// `a` is a standard normal, by a way that overflows float32 above 2.5.
data {
  int N;
}
transformed data {
  vector[N] x = to_vector(uniform_rng(rep_vector(0, N), 1));
}
parameters {
  real a;
}
model {
  a ~ normal(1, 1);
  for (n in 1 : N) {
    target += -log(x[n] * exp(35 * a) + x[n] ^ 2 * exp(35 * a + x[n])) / (35.0 * N);
  }
}
