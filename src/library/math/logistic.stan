// The logistic function and its logarithms. All are built from exp(-|x|), its log1p and 1 / (1 + exp(-|x|)), so that
// any number of them at one x, with their derivatives, cost one exponential, one logarithm and one division.

// Higher derivatives pass through it, and at zero must take the side that `x < 0` takes.
real lesser_odds(real x) { return exp__(order__() > 1 ? (x < 0 ? x : -x) : -fabs__(x)); }

real inv_logit(real x) {
  real odds = lesser_odds(x);
  real greater = 1 / (1 + odds);
  return partials__(x < 0 ? odds * greater : greater, x, odds * greater * greater);
}

// 1 - inv_logit(x)
real inv_logit_complement(real x) {
  real odds = lesser_odds(x);
  real greater = 1 / (1 + odds);
  return partials__(x < 0 ? greater : odds * greater, x, -(odds * greater * greater));
}

real log1p_exp(real x) { return partials__((x < 0 ? 0.0 : x) + log1p__(lesser_odds(x)), x, inv_logit(x)); }

real log_inv_logit(real x) {
  return partials__((x < 0 ? x : 0.0) - log1p__(lesser_odds(x)), x, inv_logit_complement(x));
}

real log1m_inv_logit(real x) { return -log1p_exp(x); }

// The logarithm of inv_logit's derivative.
real log_logistic_slope(real x) {
  return partials__(-fabs__(x) - 2 * log1p__(lesser_odds(x)), x, inv_logit_complement(x) - inv_logit(x));
}

real log_inv_logit_diff(real x, real y) {
  return log_inv_logit(x) + log1m_inv_logit(y) + (x == positive_infinity() ? 0.0 : log1m_exp(y - x));
}

real logit(real p) {
  // The odds against a subnormal p would overflow.
  int is_tiny = p < 1e-300;
  real size = log1p__(fabs__(2 * p - 1) / (p < 0.5 ? p * (is_tiny ? 1e100 : 1.0) : 1 - p))
              + (is_tiny ? log(1e100) : 0.0);
  return partials__(p < 0.5 ? -size : size, p, 1 / (p * (1 - p)));
}

real inv_cloglog(real x) {
  real rate = exp__(x);
  return partials__(-expm1__(-rate), x, is_inf(rate) ? 0.0 : exp__(x - rate));
}

real Phi_approx(real x) { return inv_logit(x * (0.07056 * x * x + 1.5976)); }

real binary_log_loss(int y, real p) { return y != 0 ? -log(p) : -log1m(p); }
