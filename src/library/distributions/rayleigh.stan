real rayleigh_lpdf(real y, real sigma) {
  check_positive("Random variable", y);
  check_positive("Scale parameter", sigma);
  real lp = 0;
  if (keeps__(y)) lp += log(y);
  if (keeps__(sigma)) lp -= 2 * log(sigma);
  if (keeps__(y, sigma)) lp -= 0.5 * square(y * inv(sigma));
  return lp;
}

real rayleigh_cdf(real y, real sigma) { return exp(rayleigh_lcdf(y | sigma)); }

real rayleigh_lcdf(real y, real sigma) {
  real log_beyond = rayleigh_lccdf(y | sigma);
  if (is_near_underflow(y, log_beyond)) return 2 * (log(y) - log(sigma)) - log2();
  return is_inf(y) ? 0 : log_complement_if(1, log_beyond);
}

real rayleigh_lccdf(real y, real sigma) {
  check_nonnegative("Random variable", y);
  check_positive("Scale parameter", sigma);
  return -0.5 * square(standardized(y, 0, sigma));
}

real rayleigh_rng(real sigma) {
  check_positive_finite("Scale parameter", sigma);
  return sigma * sqrt(2 * std_exponential_rng());
}
