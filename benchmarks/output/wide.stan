// 20,000 values a draw that cost next to nothing to compute, so that the time is that of writing them.
transformed data {
  int N = 20000;
  int K = 20;
  array[N] int source;
  for (n in 1:N) source[n] = 1 + n % K;
  vector[N] scale = linspaced_vector(N, 0.5, 1.5);
}
parameters {
  vector[K] z;
}
model {
  z ~ std_normal();
}
generated quantities {
  vector[N] y = z[source] .* scale;
}
