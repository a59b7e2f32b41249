real double_exponential_lpdf(real y, real mu, real sigma) {
  check_finite("Random variable", y);
  check_location_scale(mu, sigma);
  real lp = 0;
  if (keeps__()) lp -= log2();
  if (keeps__(sigma)) lp -= log_of_scale(sigma);
  if (keeps__(y, mu, sigma)) lp -= abs(y - mu) * inv(sigma);
  return lp;
}

real double_exponential_cdf(real y, real mu, real sigma) { return skew_double_exponential_cdf(y | mu, sigma, 0.5); }

real double_exponential_lcdf(real y, real mu, real sigma) { return skew_double_exponential_lcdf(y | mu, sigma, 0.5); }

real double_exponential_lccdf(real y, real mu, real sigma) { return skew_double_exponential_lccdf(y | mu, sigma, 0.5); }

real double_exponential_rng(real mu, real sigma) { return skew_double_exponential_rng(mu, sigma, 0.5); }
