void check_beta_binomial(int N, real alpha, real beta) {
  check_nonnegative("Population size parameter", N);
  check_positive_finite("First prior sample size parameter", alpha);
  check_positive_finite("Second prior sample size parameter", beta);
}

// lbeta(n + alpha, N - n + beta) - lbeta(alpha, beta), as the binomial limit plus corrections that fade.
real beta_binomial_log_kernel(int n, int N, real alpha, real beta) {
  return log_rising_ratio(alpha, n) + log_rising_ratio(beta, N - n) - log_rising_ratio(alpha + beta, N)
         - n * log1p(beta / alpha) - (N - n) * log1p(alpha / beta);
}

real beta_binomial_lpmf(int n, int N, real alpha, real beta) {
  check_beta_binomial(N, alpha, beta);
  if (!keeps__(alpha, beta)) return 0;
  int inside = n >= 0 && n <= N;
  int k = inside ? n : 0;
  real lp = beta_binomial_log_kernel(k, N, alpha, beta);
  if (keeps__()) lp += lchoose(N, k);
  return restricted(inside, lp);
}

real beta_binomial_log_mass_up_to(int n, int N, real alpha, real beta) {
  real log_term = beta_binomial_log_kernel(0, N, alpha, beta);
  real log_total = log_term;
  for (k in 1:n) {
    log_term += log((N - k + 1.0) / k * (k - 1 + alpha) / (N - k + beta));
    log_total = log_sum_exp(log_total, log_term);
  }
  return log_total;
}

// Sums the tail that does not hold the mean.
real beta_binomial_log_tail(int survival, int n, int N, real alpha, real beta) {
  check_beta_binomial(N, alpha, beta);
  if (n < 0) return log_tail_below_support(survival);
  if (n >= N) return log_tail_above_support(survival);
  int above = n + 0.5 > N * alpha / (alpha + beta);
  real log_p = beta_binomial_log_mass_up_to(above ? N - n - 1 : n, N, above ? beta : alpha, above ? alpha : beta);
  return log_complement_if(survival != above, log_p);
}

real beta_binomial_cdf(int n, int N, real alpha, real beta) {
  return exp(beta_binomial_log_tail(0, n, N, alpha, beta));
}

real beta_binomial_lcdf(int n, int N, real alpha, real beta) { return beta_binomial_log_tail(0, n, N, alpha, beta); }

real beta_binomial_lccdf(int n, int N, real alpha, real beta) { return beta_binomial_log_tail(1, n, N, alpha, beta); }

int beta_binomial_rng(int N, real alpha, real beta) {
  check_beta_binomial(N, alpha, beta);
  return binomial_rng(N, beta_rng(alpha, beta));
}
