void check_trials(int n, int N) {
  check_nonnegative("Population size parameter", N);
  check_bounded("Successes variable", n, 0, N);
}

void check_binomial(int N, real theta) {
  check_nonnegative("Population size parameter", N);
  check_probability("Probability parameter", theta);
}

real binomial_lpmf(int n, int N, real theta) {
  check_trials(n, N);
  check_probability("Probability parameter", theta);
  real lp = 0;
  if (keeps__()) lp += lchoose(N, n);
  if (keeps__(theta)) lp += lmultiply(n, theta) + lmultiply1m(N - n, theta);
  return lp;
}

real binomial_log_tail(int survival, int n, int N, real theta) {
  check_binomial(N, theta);
  if (n < 0) return log_tail_below_support(survival);
  if (n >= N) return log_tail_above_support(survival);
  return std_beta_log_tail(!survival, theta, 1 - theta, n + 1, N - n);
}

real binomial_cdf(int n, int N, real theta) { return exp(binomial_log_tail(0, n, N, theta)); }

real binomial_lcdf(int n, int N, real theta) { return binomial_log_tail(0, n, N, theta); }

real binomial_lccdf(int n, int N, real theta) { return binomial_log_tail(1, n, N, theta); }

real binomial_log_kernel(real k, int N, real log_odds) { return k * log_odds - lgamma(k + 1) - lgamma(N - k + 1); }

int binomial_rng(int N, real theta) {
  check_binomial(N, theta);
  if (theta == 0 || theta == 1) return theta == 0 ? 0 : N;
  real mode = fmin(floor((N + 1.0) * theta), N);
  return ratio_of_uniforms_rng(N * theta, sqrt(N * theta * (1 - theta)), mode, N, binomial_log_kernel, N, logit(theta));
}
