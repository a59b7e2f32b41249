real logistic_lpdf(real y, real mu, real sigma) {
  check_finite("Random variable", y);
  check_location_scale(mu, sigma);
  real lp = 0;
  if (keeps__(sigma)) lp -= log_of_scale(sigma);
  if (keeps__(y, mu, sigma)) lp += log_logistic_slope((y - mu) * inv(sigma));
  return lp;
}

real logistic_log_odds(real y, real mu, real sigma) {
  check_not_nan("Random variable", y);
  check_location_scale(mu, sigma);
  return standardized(y, mu, sigma);
}

real logistic_cdf(real y, real mu, real sigma) { return inv_logit(logistic_log_odds(y, mu, sigma)); }

real logistic_lcdf(real y, real mu, real sigma) { return log_inv_logit(logistic_log_odds(y, mu, sigma)); }

real logistic_lccdf(real y, real mu, real sigma) { return log1m_inv_logit(logistic_log_odds(y, mu, sigma)); }

real logistic_rng(real mu, real sigma) {
  check_location_scale(mu, sigma);
  return mu + sigma * std_logistic_rng();
}
