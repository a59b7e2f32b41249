void check_beta(real alpha, real beta) {
  check_positive_finite("First shape parameter", alpha);
  check_positive_finite("Second shape parameter", beta);
}

real beta_lpdf(real y, real alpha, real beta) {
  check_beta(alpha, beta);
  check_probability("Random variable", y);
  real lp = 0;
  if (keeps__(alpha)) lp -= lgamma(alpha);
  if (keeps__(beta)) lp -= lgamma(beta);
  if (keeps__(alpha, beta)) lp += lgamma(alpha + beta);
  if (keeps__(y, alpha)) lp += lmultiply(alpha - 1, y);
  if (keeps__(y, beta)) lp += lmultiply1m(beta - 1, y);
  return lp;
}

real beta_log_tail(int survival, real y, real alpha, real beta) {
  check_beta(alpha, beta);
  check_probability("Random variable", y);
  return std_beta_log_tail(survival, y, 1 - y, alpha, beta);
}

real beta_cdf(real y, real alpha, real beta) { return exp(beta_log_tail(0, y, alpha, beta)); }

real beta_lcdf(real y, real alpha, real beta) { return beta_log_tail(0, y, alpha, beta); }

real beta_lccdf(real y, real alpha, real beta) { return beta_log_tail(1, y, alpha, beta); }

real beta_log_odds_rng(real alpha, real beta) {
  check_beta(alpha, beta);
  real unit = log_gamma_unit(fmax(alpha, beta));
  real log_successes = log_std_gamma_rng(alpha, unit);
  return (log_successes - log_std_gamma_rng(beta, unit)) / unit;
}

real beta_rng(real alpha, real beta) { return inv_logit(beta_log_odds_rng(alpha, beta)); }
