// The successes among N draws, without replacement, from a successes and b failures.

real hypergeometric_lpmf(int n, int N, int a, int b) {
  real population = 1.0 * a + b;
  check_bounded("Successes variable", n, 0, a);
  check_bounded("Draws parameter minus successes variable", N - n, 0, b);
  check_bounded("Draws parameter", N, 0, population);
  return keeps__() ? lchoose(a, n) + lchoose(b, N - n) - lchoose(population, N) : 0;
}

real hypergeometric_log_kernel(real k, int N, int a, int b) {
  if (N - k > b) return negative_infinity();
  return -lgamma(k + 1) - lgamma(a - k + 1) - lgamma(N - k + 1) - lgamma(b - (N - k) + 1);
}

int hypergeometric_rng(int N, int a, int b) {
  real population = 1.0 * a + b;
  check_positive("Successes in population parameter", a);
  check_positive("Failures in population parameter", b);
  check_bounded("Draws parameter", N, 1, population);
  real average = N * (a / population);
  real spread = sqrt(average * (b / population) * (population - N) / (population - 1));
  real mode = fmin(floor((N + 1.0) * (a + 1.0) / (population + 2)), min(N, a));
  return ratio_of_uniforms_rng(average, spread, mode, min(N, a), hypergeometric_log_kernel, N, a, b);
}
