// Parts of distribution functions. By convention `foo_log_tail(survival, y, ...)` is the log of P(Y > y) if
// `survival` is true, and of P(Y <= y) otherwise.

// An infinite outcome, such as an open truncation bound, stays put whatever the parameters do.
real standardized(real y, real mu, real sigma) { return is_inf(y) ? detach__(y) : (y - mu) / sigma; }

real rescaled(real y, real rate) { return is_inf(y) ? detach__(y) : y * rate; }

// The log of (y / sigma)^power, for y from 0 to infinity.
real log_ratio_power(real y, real sigma, real power) { return rescaled(log(y) - log(sigma), power); }

// Whether x, which vanishes with y, is so small that it should be found by its logarithm.
int is_near_underflow(real y, real x) { return y > 0 && fabs__(x) < 1e-200; }

real log_tail_below_support(int survival) { return survival ? 0 : negative_infinity(); }

real log_tail_above_support(int survival) { return survival ? negative_infinity() : 0; }

real log_complement_if(int wanted, real log_p) {
  if (!wanted) return log_p;
  return log_p == 0 ? negative_infinity() : log1m_exp(log_p);
}

// A tail of the exponential distribution at exp(log_x).
real std_exponential_log_tail(int survival, real log_x) {
  if (survival) return -exp(log_x);
  if (log_x < -40) return log_x;
  return log_x > 7 ? 0 : log1m_exp(-exp(log_x));
}

real std_gamma_log_tail(int survival, real x, real alpha) {
  return log_gamma_tail(alpha, x, !survival);
}

// The same near underflow, where the series has one term.
real std_gamma_log_tail_near_zero(int survival, real log_x, real alpha) {
  return log_complement_if(survival, alpha * log_x - (alpha < 1e-4 ? lgamma_step(1, alpha) : lgamma(1 + alpha)));
}

// A tail of the beta distribution at x. `rest` is 1 - x, which the caller may know more exactly.
real std_beta_log_tail(int survival, real x, real rest, real alpha, real beta) {
  return log_inc_beta(survival ? beta : alpha, survival ? alpha : beta, survival ? rest : x, survival ? x : rest);
}
