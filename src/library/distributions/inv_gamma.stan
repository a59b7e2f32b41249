real inv_gamma_lpdf(real y, real alpha, real beta) {
  check_not_nan("Random variable", y);
  check_shape_scale(alpha, beta);
  if (!keeps__(y, alpha, beta)) return 0;
  real x = y > 0 ? y : 1;
  real lp = 0;
  if (keeps__(alpha)) lp -= lgamma(alpha);
  if (keeps__(alpha, beta)) lp += alpha * log(beta);
  if (keeps__(y, alpha)) lp -= (alpha + 1) * log(x);
  if (keeps__(y, beta)) lp -= beta * inv(x);
  return restricted(y > 0, lp);
}

real inv_gamma_log_tail(int survival, real y, real alpha, real beta) {
  check_nonnegative("Random variable", y);
  check_shape_scale(alpha, beta);
  if (is_near_underflow(1 / y, beta / y)) return std_gamma_log_tail_near_zero(!survival, log(beta) - log(y), alpha);
  return y == 0 ? log_tail_below_support(survival) : std_gamma_log_tail(!survival, beta / y, alpha);
}

real inv_gamma_cdf(real y, real alpha, real beta) { return exp(inv_gamma_log_tail(0, y, alpha, beta)); }

real inv_gamma_lcdf(real y, real alpha, real beta) { return inv_gamma_log_tail(0, y, alpha, beta); }

real inv_gamma_lccdf(real y, real alpha, real beta) { return inv_gamma_log_tail(1, y, alpha, beta); }

real inv_gamma_rng(real alpha, real beta) {
  check_shape_scale(alpha, beta);
  return exp(log(beta) - log_std_gamma_rng(alpha));
}
