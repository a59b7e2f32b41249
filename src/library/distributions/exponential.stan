void check_exponential(real y, real beta) {
  check_nonnegative("Random variable", y);
  check_positive_finite("Inverse scale parameter", beta);
}

real exponential_lpdf(real y, real beta) {
  check_exponential(y, beta);
  real lp = 0;
  if (keeps__(beta)) lp += log(beta);
  if (keeps__(y, beta)) lp -= beta * y;
  return lp;
}

real exponential_cdf(real y, real beta) { return -expm1(exponential_lccdf(y | beta)); }


real exponential_lcdf(real y, real beta) {
  real log_beyond = exponential_lccdf(y | beta);
  return is_near_underflow(y, log_beyond) ? log(y) + log(beta) : log_complement_if(1, log_beyond);
}

real exponential_lccdf(real y, real beta) {
  check_exponential(y, beta);
  return -rescaled(y, beta);
}

real exponential_rng(real beta) {
  check_positive_finite("Inverse scale parameter", beta);
  return std_exponential_rng() / beta;
}
