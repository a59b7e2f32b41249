// A Poisson count whose rate is a gamma variate.

real neg_binomial_lpmf(int n, real alpha, real beta) {
  check_nonnegative("Failures variable", n);
  check_shape_rate(alpha, beta);
  real lp = 0;
  if (keeps__(alpha)) lp += log_rising_ratio(alpha, n) + n * log(alpha) - lgamma(n + 1.0);
  real log_rest = partials__(log1p__(1 / beta), beta, -(1 / beta) / (1 + beta));
  if (keeps__(alpha, beta)) lp -= alpha * log_rest + n * log1p(beta);
  return lp;
}

real neg_binomial_log_tail(int survival, int n, real alpha, real beta) {
  check_shape_rate(alpha, beta);
  if (n < 0) return log_tail_below_support(survival);
  return std_beta_log_tail(survival, beta / (1 + beta), inv(1 + beta), alpha, n + 1.0);
}

real neg_binomial_cdf(int n, real alpha, real beta) { return exp(neg_binomial_log_tail(0, n, alpha, beta)); }

real neg_binomial_lcdf(int n, real alpha, real beta) { return neg_binomial_log_tail(0, n, alpha, beta); }

real neg_binomial_lccdf(int n, real alpha, real beta) { return neg_binomial_log_tail(1, n, alpha, beta); }

int gamma_poisson_rng(real alpha, real log_scale) {
  return poisson_count_rng("Rate drawn from the gamma distribution", exp(log_std_gamma_rng(alpha) + log_scale));
}

int neg_binomial_rng(real alpha, real beta) {
  check_shape_rate(alpha, beta);
  return gamma_poisson_rng(alpha, -log(beta));
}
