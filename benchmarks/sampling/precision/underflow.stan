// `a` is a standard normal. Above 2.5, float32 loses the larger term, and stays finite.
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
  a ~ std_normal();
  for (n in 1 : N) {
    real scale = fmax(35 * a + x[n], 0);
    target += (log(1 / exp(scale) + 1e-300) + scale) / N;
  }
}
