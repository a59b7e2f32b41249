void check_uniform(real alpha, real beta) {
  check_finite("Lower bound parameter", alpha);
  check_finite("Upper bound parameter", beta);
  check_greater("Upper bound parameter", beta, alpha);
}

real uniform_lpdf(real y, real alpha, real beta) {
  check_not_nan("Random variable", y);
  check_uniform(alpha, beta);
  if (!keeps__(y, alpha, beta)) return 0;
  real lp = 0;
  if (keeps__(alpha, beta)) lp -= log(beta - alpha);
  return restricted(y >= alpha && y <= beta, lp);
}

real uniform_log_tail(int survival, real y, real alpha, real beta) {
  check_not_nan("Random variable", y);
  check_uniform(alpha, beta);
  real part = survival ? beta - y : y - alpha;
  if (part <= 0) return negative_infinity();
  return part > beta - alpha ? 0 : log(part / (beta - alpha));
}

real uniform_cdf(real y, real alpha, real beta) { return exp(uniform_log_tail(0, y, alpha, beta)); }

real uniform_lcdf(real y, real alpha, real beta) { return uniform_log_tail(0, y, alpha, beta); }

real uniform_lccdf(real y, real alpha, real beta) { return uniform_log_tail(1, y, alpha, beta); }

real uniform_rng(real alpha, real beta) {
  check_uniform(alpha, beta);
  real u = uniform__();
  return (1 - u) * alpha + u * beta;  // beta - alpha may overflow
}
