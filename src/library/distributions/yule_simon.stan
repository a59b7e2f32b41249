real yule_simon_lpmf(int n, real alpha) {
  check_greater_or_equal("Outcome variable", n, 1);
  check_positive_finite("Shape parameter", alpha);
  if (!keeps__(alpha)) return 0;
  real lp = log(alpha) + lbeta(n, alpha + 1);
  if (!keeps__()) lp -= lgamma(n);  // Stan drops this part of lbeta.
  return lp;
}

real yule_simon_cdf(int n, real alpha) { return -expm1(yule_simon_lccdf(n | alpha)); }

real yule_simon_lcdf(int n, real alpha) { return log_complement_if(1, yule_simon_lccdf(n | alpha)); }

real yule_simon_lccdf(int n, real alpha) {
  check_positive_finite("Shape parameter", alpha);
  if (n < 1) return 0;
  return alpha < 1e-4 ? lgamma_step(1, alpha) - lgamma_step(n + 1.0, alpha) : log(n) + lbeta(n, alpha + 1);
}

// A geometric count, whose chance of success is exp(-w) for an exponential w.
int yule_simon_rng(real alpha) {
  check_positive_finite("Shape parameter", alpha);
  return 1 + gamma_poisson_rng(1, log(expm1(exponential_rng(alpha))));
}
