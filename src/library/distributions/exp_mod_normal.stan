// The sum of a normal and an exponential variate.

void check_exp_mod_normal(real mu, real sigma, real lambda) {
  check_location_scale(mu, sigma);
  check_positive_finite("Inverse scale parameter", lambda);
}

// The log of the chance that the normal part lies below z and the sum above it, where `rate` is lambda * sigma.
// In the far tail the squares of the rate would cancel, so they are left out of both terms.
real exp_mod_normal_log_crossing(real z, real rate) {
  if (is_far_normal_tail(z - rate)) return log(scaled_Phi(z - rate)) - 0.5 * square(z) - log_sqrt_two_pi();
  return rate * (0.5 * rate - z) + log_Phi(z - rate);
}

real exp_mod_normal_lpdf(real y, real mu, real sigma, real lambda) {
  check_not_nan("Random variable", y);
  check_exp_mod_normal(mu, sigma, lambda);
  if (!keeps__(y, mu, sigma, lambda)) return 0;
  real lp = exp_mod_normal_log_crossing((y - mu) * inv(sigma), lambda * sigma);
  if (keeps__(lambda)) lp += log(lambda);
  if (!keeps__()) lp += log2();  // Stan writes Phi as erfc / 2, and drops the half.
  return lp;
}

// log(Phi(z)) less the log of the crossing. Where they are close, log_mills_slope is integrated by Gauss's rule.
real exp_mod_normal_log_gap(real z, real rate) {
  if (rate < 0.01 * fmax(1, -z)) {
    return rate * sum__({(k == 0 ? 8.0 : 5.0) / 18 * log_mills_slope(z - rate * (0.5 + k * sqrt(0.15))) for k in -1:1});
  }
  if (is_far_normal_tail(z)) return log(scaled_Phi(z)) - log(scaled_Phi(z - rate));
  return log_Phi(z) - exp_mod_normal_log_crossing(z, rate);
}

real exp_mod_normal_log_tail(int survival, real y, real mu, real sigma, real lambda) {
  check_not_nan("Random variable", y);
  check_exp_mod_normal(mu, sigma, lambda);
  if (is_inf(y)) return y < 0 ? log_tail_below_support(survival) : log_tail_above_support(survival);
  real z = (y - mu) / sigma;
  real rate = lambda * sigma;
  if (survival) return log_sum_exp(log_Phi(-z), exp_mod_normal_log_crossing(z, rate));
  return log_Phi(z) + log1m_exp(-exp_mod_normal_log_gap(z, rate));
}

real exp_mod_normal_cdf(real y, real mu, real sigma, real lambda) {
  return exp(exp_mod_normal_log_tail(0, y, mu, sigma, lambda));
}

real exp_mod_normal_lcdf(real y, real mu, real sigma, real lambda) {
  return exp_mod_normal_log_tail(0, y, mu, sigma, lambda);
}

real exp_mod_normal_lccdf(real y, real mu, real sigma, real lambda) {
  return exp_mod_normal_log_tail(1, y, mu, sigma, lambda);
}

real exp_mod_normal_rng(real mu, real sigma, real lambda) {
  check_exp_mod_normal(mu, sigma, lambda);
  real start = normal_rng(mu, sigma);
  return start + exponential_rng(lambda);
}
