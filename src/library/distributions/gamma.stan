real gamma_lpdf(real y, real alpha, real beta) {
  check_positive_finite("Random variable", y);
  check_shape_rate(alpha, beta);
  real lp = 0;
  if (keeps__(alpha)) lp -= lgamma(alpha);
  if (keeps__(alpha, beta)) lp += alpha * log(beta);
  if (keeps__(y, alpha)) lp += (alpha - 1) * log(y);
  if (keeps__(y, beta)) lp -= beta * y;
  return lp;
}

real gamma_log_tail(int survival, real y, real alpha, real beta) {
  check_nonnegative("Random variable", y);
  check_shape_rate(alpha, beta);
  if (is_near_underflow(y, y * beta)) return std_gamma_log_tail_near_zero(survival, log(y) + log(beta), alpha);
  return std_gamma_log_tail(survival, rescaled(y, beta), alpha);
}

real gamma_cdf(real y, real alpha, real beta) { return exp(gamma_log_tail(0, y, alpha, beta)); }

real gamma_lcdf(real y, real alpha, real beta) { return gamma_log_tail(0, y, alpha, beta); }

real gamma_lccdf(real y, real alpha, real beta) { return gamma_log_tail(1, y, alpha, beta); }

real gamma_rng(real alpha, real beta) {
  check_shape_rate(alpha, beta);
  return exp(log_std_gamma_rng(alpha) - log(beta));
}
