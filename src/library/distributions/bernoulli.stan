real bernoulli_lpmf(int n, real theta) {
  check_bounded("Random variable", n, 0, 1);
  check_probability("Probability parameter", theta);
  if (!keeps__(theta)) return 0;
  // One logarithm serves both outcomes. Adding back the rounding error of 1 - theta makes it as exact as log1m.
  real p = n == 1 ? theta : 1 - theta;
  real lost = n == 1 ? 0 : (1 - p) - theta;
  return partials__(log(p) + lost, theta, (2 * n - 1) / p);
}

real bernoulli_log_tail(int survival, int n, real theta) {
  check_probability("Probability parameter", theta);
  if (n < 0) return log_tail_below_support(survival);
  if (n > 0) return log_tail_above_support(survival);
  return survival ? log(theta) : log1p(-theta);
}

real bernoulli_cdf(int n, real theta) {
  check_probability("Probability parameter", theta);
  return n < 0 ? 0 : (n > 0 ? 1 : 1 - theta);
}

real bernoulli_lcdf(int n, real theta) { return bernoulli_log_tail(0, n, theta); }

real bernoulli_lccdf(int n, real theta) { return bernoulli_log_tail(1, n, theta); }

int bernoulli_rng(real theta) {
  check_probability("Probability parameter", theta);
  return uniform__() < theta;
}
