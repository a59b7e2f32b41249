real loglogistic_lpdf(real y, real alpha, real beta) {
  check_positive_finite("Random variable", y);
  check_shape_scale(beta, alpha);
  real lp = 0;
  if (keeps__(alpha, beta)) lp += log(beta) - beta * log(alpha);
  if (keeps__(y, alpha, beta)) lp += (beta - 1) * log(y) - 2 * log1p_exp(beta * (log(y) - log(alpha)));
  return lp;
}

real loglogistic_cdf(real y, real alpha, real beta) {
  check_nonnegative("Random variable", y);
  check_shape_scale(beta, alpha);
  return inv_logit(log_ratio_power(y, alpha, beta));
}

real loglogistic_rng(real alpha, real beta) {
  check_shape_scale(beta, alpha);
  return alpha * exp(std_logistic_rng() / beta);
}
