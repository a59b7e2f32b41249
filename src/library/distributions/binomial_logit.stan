real binomial_logit_lpmf(int n, int N, real alpha) {
  check_trials(n, N);
  check_finite("Probability parameter", alpha);
  if (!keeps__(alpha)) return 0;
  // The counts and the odds of the less likely outcome.
  real rare = alpha > 0 ? N - n : n;
  real log_odds = alpha > 0 ? -alpha : alpha;
  real odds = exp(log_odds);
  real lp = partials__(rare * log_odds - N * log1p(odds), log_odds, (rare - (N - rare) * odds) / (1 + odds));
  if (keeps__()) lp += lchoose(N, n);
  return lp;
}
