real weibull_lpdf(real y, real alpha, real sigma) {
  check_finite("Random variable", y);
  check_shape_scale(alpha, sigma);
  if (!keeps__(y, alpha, sigma)) return 0;
  real x = y >= 0 ? y : 1;
  real lp = -exp(alpha * (log(x) - log(sigma)));
  if (keeps__(alpha)) lp += log(alpha);
  if (keeps__(y, alpha)) lp += lmultiply(alpha - 1, x);
  if (keeps__(alpha, sigma)) lp -= alpha * log(sigma);
  return restricted(y >= 0, lp);
}

real weibull_log_tail(int survival, real y, real alpha, real sigma) {
  check_nonnegative("Random variable", y);
  check_shape_scale(alpha, sigma);
  return std_exponential_log_tail(survival, log_ratio_power(y, sigma, alpha));
}

real weibull_cdf(real y, real alpha, real sigma) { return exp(weibull_log_tail(0, y, alpha, sigma)); }

real weibull_lcdf(real y, real alpha, real sigma) { return weibull_log_tail(0, y, alpha, sigma); }

real weibull_lccdf(real y, real alpha, real sigma) { return weibull_log_tail(1, y, alpha, sigma); }

real weibull_rng(real alpha, real sigma) {
  check_shape_scale(alpha, sigma);
  return sigma * pow(std_exponential_rng(), inv(alpha));
}
