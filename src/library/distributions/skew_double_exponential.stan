// Two exponential tails that meet at mu, with the mass tau below it.

void check_skew_double_exponential(real mu, real sigma, real tau) {
  check_location_scale(mu, sigma);
  check_probability("Skewness parameter", tau);
}

real skew_double_exponential_lpdf(real y, real mu, real sigma, real tau) {
  check_not_nan("Random variable", y);
  check_skew_double_exponential(mu, sigma, tau);
  real lp = 0;
  if (keeps__()) lp += log2();
  if (keeps__(sigma)) lp -= log_of_scale(sigma);
  if (keeps__(tau)) lp += log(tau) + log1p(-tau);
  if (keeps__(y, mu, sigma, tau)) lp -= 2 * (y < mu ? 1 - tau : tau) * abs(y - mu) * inv(sigma);
  return lp;
}

real skew_double_exponential_log_tail(int survival, real y, real mu, real sigma, real tau) {
  check_not_nan("Random variable", y);
  check_skew_double_exponential(mu, sigma, tau);
  if (is_inf(y)) return y < 0 ? log_tail_below_support(survival) : log_tail_above_support(survival);
  real z = 2 * (y - mu) / sigma;
  real log_beyond = z > 0 ? log1p(-tau) - tau * z : log(tau) + (1 - tau) * z;
  return log_complement_if(survival != (z > 0), log_beyond);
}

real skew_double_exponential_cdf(real y, real mu, real sigma, real tau) {
  return exp(skew_double_exponential_log_tail(0, y, mu, sigma, tau));
}

real skew_double_exponential_lcdf(real y, real mu, real sigma, real tau) {
  return skew_double_exponential_log_tail(0, y, mu, sigma, tau);
}

real skew_double_exponential_lccdf(real y, real mu, real sigma, real tau) {
  return skew_double_exponential_log_tail(1, y, mu, sigma, tau);
}

real skew_double_exponential_rng(real mu, real sigma, real tau) {
  check_skew_double_exponential(mu, sigma, tau);
  real u = uniform__();
  return mu + 0.5 * sigma * (u < tau ? log(u / tau) / (1 - tau) : log((1 - tau) / (1 - u)) / tau);
}
