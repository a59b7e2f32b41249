void check_neg_binomial_2_log(real eta, real phi) {
  check_finite("Log location parameter", eta);
  check_positive_finite("Precision parameter", phi);
}

real neg_binomial_2_log_lpmf(int n, real eta, real phi) {
  check_nonnegative("Failures variable", n);
  check_neg_binomial_2_log(eta, phi);
  if (!keeps__(eta, phi)) return 0;
  real lp = keeps__(phi) ? log_rising_ratio(phi, n) - lgamma(n + 1.0) : -n * log(phi);
  if (keeps__(eta)) lp += n * eta;
  return lp - (n + phi) * log1p_exp(eta - log(phi));
}

int neg_binomial_2_log_rng(real eta, real phi) {
  check_neg_binomial_2_log(eta, phi);
  return gamma_poisson_rng(phi, eta - log(phi));
}
