void check_lognormal(real y, real mu, real sigma) {
  check_nonnegative("Random variable", y);
  check_location_scale(mu, sigma);
}

real lognormal_lpdf(real y, real mu, real sigma) {
  check_lognormal(y, mu, sigma);
  if (!keeps__(y, mu, sigma)) return 0;
  real log_y = log(y > 0 ? y : 1);
  real lp = -log_sqrt_two_pi();  // Stan keeps this constant.
  if (keeps__(sigma)) lp -= log_of_scale(sigma);
  if (keeps__(y)) lp -= log_y;
  return restricted(y > 0, lp - 0.5 * square((log_y - mu) * inv(sigma)));
}

real lognormal_cdf(real y, real mu, real sigma) {
  check_lognormal(y, mu, sigma);
  return y == 0 ? 0 : normal_cdf(log(y) | mu, sigma);
}

real lognormal_lcdf(real y, real mu, real sigma) {
  check_lognormal(y, mu, sigma);
  return y == 0 ? negative_infinity() : normal_lcdf(log(y) | mu, sigma);
}

real lognormal_lccdf(real y, real mu, real sigma) {
  check_lognormal(y, mu, sigma);
  return y == 0 ? 0 : normal_lccdf(log(y) | mu, sigma);
}

real lognormal_rng(real mu, real sigma) { return exp(normal_rng(mu, sigma)); }
