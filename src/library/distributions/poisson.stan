real poisson_lpmf(int n, real lambda) {
  check_nonnegative("Random variable", n);
  check_nonnegative("Rate parameter", lambda);
  real lp = 0;
  if (keeps__()) lp -= lgamma(n + 1.0);
  if (keeps__(lambda)) {
    int possible = lambda < positive_infinity() && (lambda > 0 || n == 0);
    lp += partials__(restricted(possible, lmultiply(n, lambda) - lambda), lambda, n / (lambda > 0 ? lambda : 1) - 1);
  }
  return lp;
}

real poisson_log_tail(int survival, int n, real lambda) {
  check_nonnegative("Rate parameter", lambda);
  return n < 0 ? log_tail_below_support(survival) : std_gamma_log_tail(!survival, lambda, n + 1.0);
}

real poisson_cdf(int n, real lambda) { return exp(poisson_log_tail(0, n, lambda)); }

real poisson_lcdf(int n, real lambda) { return poisson_log_tail(0, n, lambda); }

real poisson_lccdf(int n, real lambda) { return poisson_log_tail(1, n, lambda); }

real poisson_log_kernel(real k, real log_lambda) { return k * log_lambda - lgamma(k + 1); }

// Takes a rate of 0 too, which a mixture may draw. Stan's limit on the rate keeps the count within an int.
int poisson_count_rng(any name, real lambda) {
  check_less(name, lambda, 1073741824);
  if (lambda > 20) {
    return ratio_of_uniforms_rng(lambda, sqrt(lambda), floor(lambda), positive_infinity(), poisson_log_kernel,
                                 log(lambda));
  }
  int n = 0;
  real mass = exp(-lambda);
  real left = uniform__();
  while (left > mass && mass > 1e-18) {
    left -= mass;
    n += 1;
    mass *= lambda / n;
  }
  return n;
}

int poisson_rng(real lambda) {
  check_positive("Rate parameter", lambda);
  return poisson_count_rng("Rate parameter", lambda);
}
