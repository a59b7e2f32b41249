// The negative binomial distribution with mean mu and variance mu + mu^2 / phi.

void check_neg_binomial_2(real mu, real phi) {
  check_positive_finite("Location parameter", mu);
  check_positive_finite("Precision parameter", phi);
}

// Each term tends to one of Poisson's, or to 0, so a huge phi loses no digits.
real neg_binomial_2_lpmf(int n, real mu, real phi) {
  check_nonnegative("Failures variable", n);
  check_neg_binomial_2(mu, phi);
  if (!keeps__(mu, phi)) return 0;
  real lp = keeps__(phi) ? log_rising_ratio(phi, n) - lgamma(n + 1.0) : -n * log(phi);
  if (keeps__(mu)) lp += n * log(mu);
  return lp - (n + phi) * log1p(mu * inv(phi));
}

real neg_binomial_2_log_tail(int survival, int n, real mu, real phi) {
  check_neg_binomial_2(mu, phi);
  if (n < 0) return log_tail_below_support(survival);
  return std_beta_log_tail(survival, phi / (phi + mu), mu / (phi + mu), phi, n + 1.0);
}

real neg_binomial_2_cdf(int n, real mu, real phi) { return exp(neg_binomial_2_log_tail(0, n, mu, phi)); }

real neg_binomial_2_lcdf(int n, real mu, real phi) { return neg_binomial_2_log_tail(0, n, mu, phi); }

real neg_binomial_2_lccdf(int n, real mu, real phi) { return neg_binomial_2_log_tail(1, n, mu, phi); }

int neg_binomial_2_rng(real mu, real phi) {
  check_neg_binomial_2(mu, phi);
  return gamma_poisson_rng(phi, log(mu) - log(phi));
}
