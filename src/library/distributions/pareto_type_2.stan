real pareto_type_2_lpdf(real y, real mu, real lambda, real alpha) {
  check_greater_or_equal("Random variable", y, mu);
  check_shape_scale(alpha, lambda);
  real lp = 0;
  if (keeps__(alpha)) lp += log(alpha);
  if (keeps__(lambda)) lp -= log(lambda);
  if (keeps__(y, mu, lambda, alpha)) lp -= (alpha + 1) * log1p((y - mu) * inv(lambda));
  return lp;
}

real pareto_type_2_log_survival(real y, real mu, real lambda, real alpha) {
  if (is_inf(y)) return negative_infinity();
  real z = (y - mu) / lambda;
  return -alpha * (z > 1e100 ? log(y - mu) - log(lambda) : log1p(z));
}

real pareto_type_2_cdf(real y, real mu, real lambda, real alpha) {
  return -expm1(pareto_type_2_lccdf(y | mu, lambda, alpha));
}

real pareto_type_2_lcdf(real y, real mu, real lambda, real alpha) {
  real log_beyond = pareto_type_2_lccdf(y | mu, lambda, alpha);
  if (is_near_underflow(y - mu, (y - mu) / lambda * fmax(alpha, 1))) return log(alpha) + log(y - mu) - log(lambda);
  return log_complement_if(1, log_beyond);
}

real pareto_type_2_lccdf(real y, real mu, real lambda, real alpha) {
  check_nonnegative("Random variable", y);
  check_greater_or_equal("Random variable", y, mu);
  check_shape_scale(alpha, lambda);
  return pareto_type_2_log_survival(y, mu, lambda, alpha);
}

real pareto_type_2_rng(real mu, real lambda, real alpha) {
  check_finite("Location parameter", mu);
  check_shape_scale(alpha, lambda);
  return mu + lambda * expm1(std_exponential_rng() / alpha);
}
