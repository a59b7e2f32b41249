void check_normal(real y, real mu, real sigma) {
  check_not_nan("Random variable", y);
  check_finite("Location parameter", mu);
  check_positive("Scale parameter", sigma);
}

real normal_lpdf(real y, real mu, real sigma) {
  check_normal(y, mu, sigma);
  real lp = 0;
  if (keeps__()) lp -= log_sqrt_two_pi();
  if (keeps__(sigma)) lp -= log_of_scale(sigma);
  if (keeps__(y, mu, sigma)) lp -= 0.5 * square((y - mu) * inv(sigma));
  return lp;
}

real normal_cdf(real y, real mu, real sigma) {
  check_normal(y, mu, sigma);
  return std_normal_cdf(standardized(y, mu, sigma));
}

real normal_lcdf(real y, real mu, real sigma) {
  check_normal(y, mu, sigma);
  return log_Phi(standardized(y, mu, sigma));
}

real normal_lccdf(real y, real mu, real sigma) {
  check_normal(y, mu, sigma);
  return log_Phi(-standardized(y, mu, sigma));
}

real normal_rng(real mu, real sigma) {
  check_location_scale(mu, sigma);
  return mu + sigma * std_normal_rng();
}
