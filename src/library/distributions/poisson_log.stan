real poisson_log_lpmf(int n, real alpha) {
  check_nonnegative("Random variable", n);
  check_not_nan("Log rate parameter", alpha);
  real lp = 0;
  if (keeps__()) lp -= lgamma(n + 1.0);
  if (keeps__(alpha)) {
    real rate = exp(alpha);
    // An infinite alpha must give neither 0 * inf nor inf - inf.
    real gain = n == 0 || alpha == positive_infinity() ? 0 : n * alpha;
    lp += partials__(gain - rate, alpha, n - rate);
  }
  return lp;
}

int poisson_log_rng(real alpha) {
  check_finite("Log rate parameter", alpha);
  return poisson_count_rng("Exponential of the log rate parameter", exp(alpha));
}
