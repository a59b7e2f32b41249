real frechet_lpdf(real y, real alpha, real sigma) {
  check_positive("Random variable", y);
  check_shape_scale(alpha, sigma);
  real lp = 0;
  if (keeps__(alpha)) lp += log(alpha);
  if (keeps__(y, alpha)) lp -= (alpha + 1) * log(y);
  if (keeps__(alpha, sigma)) lp += alpha * log(sigma);
  if (keeps__(y, alpha, sigma)) lp -= exp(alpha * (log(sigma) - log(y)));
  return lp;
}

real frechet_log_tail(int survival, real y, real alpha, real sigma) {
  check_positive("Random variable", y);
  check_shape_scale(alpha, sigma);
  return std_exponential_log_tail(!survival, -log_ratio_power(y, sigma, alpha));
}

real frechet_cdf(real y, real alpha, real sigma) { return exp(frechet_log_tail(0, y, alpha, sigma)); }

real frechet_lcdf(real y, real alpha, real sigma) { return frechet_log_tail(0, y, alpha, sigma); }

real frechet_lccdf(real y, real alpha, real sigma) { return frechet_log_tail(1, y, alpha, sigma); }

real frechet_rng(real alpha, real sigma) {
  check_shape_scale(alpha, sigma);
  return sigma * pow(std_exponential_rng(), -inv(alpha));
}
