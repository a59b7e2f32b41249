real binomial_logit_lpmf(int n, int N, real alpha) {
  check_trials(n, N);
  check_finite("Probability parameter", alpha);
  real lp = 0;
  if (keeps__(alpha)) lp += n * log_inv_logit(alpha) + (N - n) * log1m_inv_logit(alpha);
  if (keeps__()) lp += lchoose(N, n);
  return lp;
}
