real pareto_lpdf(real y, real y_min, real alpha) {
  check_not_nan("Random variable", y);
  check_shape_scale(alpha, y_min);
  if (!keeps__(y, y_min, alpha)) return 0;
  real lp = 0;
  if (keeps__(alpha)) lp += log(alpha);
  if (keeps__(y, alpha)) lp -= (alpha + 1) * log(y > 0 ? y : 1);
  if (keeps__(y_min, alpha)) lp += alpha * log(y_min);
  return restricted(y >= y_min, lp);
}

real pareto_cdf(real y, real y_min, real alpha) { return -expm1(pareto_lccdf(y | y_min, alpha)); }

real pareto_lcdf(real y, real y_min, real alpha) { return log_complement_if(1, pareto_lccdf(y | y_min, alpha)); }

real pareto_lccdf(real y, real y_min, real alpha) {
  check_nonnegative("Random variable", y);
  check_shape_scale(alpha, y_min);
  return y < y_min ? 0 : pareto_type_2_log_survival(y, y_min, y_min, alpha);
}

real pareto_rng(real y_min, real alpha) {
  check_shape_scale(alpha, y_min);
  return y_min * exp(std_exponential_rng() / alpha);
}
