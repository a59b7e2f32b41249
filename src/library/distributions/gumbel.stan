real gumbel_lpdf(real y, real mu, real beta) {
  check_normal(y, mu, beta);
  real z = (y - mu) * inv(beta);
  real lp = 0;
  if (keeps__(beta)) lp -= log_of_scale(beta);
  if (keeps__(y, mu, beta)) lp -= z + exp(-z);
  return lp;
}

real gumbel_log_tail(int survival, real y, real mu, real beta) {
  check_normal(y, mu, beta);
  return std_exponential_log_tail(!survival, -standardized(y, mu, beta));
}

real gumbel_cdf(real y, real mu, real beta) {
  real log_p = gumbel_log_tail(0, y, mu, beta);
  return is_inf(log_p) ? 0 : exp(log_p);
}

real gumbel_lcdf(real y, real mu, real beta) { return gumbel_log_tail(0, y, mu, beta); }

real gumbel_lccdf(real y, real mu, real beta) { return gumbel_log_tail(1, y, mu, beta); }

real gumbel_rng(real mu, real beta) {
  check_location_scale(mu, beta);
  return mu - beta * log(std_exponential_rng());
}
