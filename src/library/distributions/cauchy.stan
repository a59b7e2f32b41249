real cauchy_lpdf(real y, real mu, real sigma) {
  check_not_nan("Random variable", y);
  check_location_scale(mu, sigma);
  real lp = 0;
  if (keeps__()) lp -= log(pi());
  if (keeps__(sigma)) lp -= log_of_scale(sigma);
  if (keeps__(y, mu, sigma)) lp -= log1p_square((y - mu) * inv(sigma));
  return lp;
}

real cauchy_log_tail(int survival, real y, real mu, real sigma) {
  check_not_nan("Random variable", y);
  check_location_scale(mu, sigma);
  if (is_inf(y)) return y < 0 ? log_tail_below_support(survival) : log_tail_above_support(survival);
  real z = (survival ? mu - y : y - mu) / sigma;
  if (z < -1e9) return -log(pi()) - log(-z);
  real beyond = atan2(1, z > 0 ? z : -z) / pi();
  return z > 0 ? log1p(-beyond) : log(beyond);
}

real cauchy_cdf(real y, real mu, real sigma) { return exp(cauchy_log_tail(0, y, mu, sigma)); }

real cauchy_lcdf(real y, real mu, real sigma) { return cauchy_log_tail(0, y, mu, sigma); }

real cauchy_lccdf(real y, real mu, real sigma) { return cauchy_log_tail(1, y, mu, sigma); }

real cauchy_rng(real mu, real sigma) {
  check_location_scale(mu, sigma);
  return mu + sigma * tan(pi() * (uniform__() - 0.5));
}
