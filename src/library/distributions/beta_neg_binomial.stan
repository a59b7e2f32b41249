// The failures before r successes, when the chance of success is a beta variate.

void check_beta_neg_binomial(real r, real alpha, real beta) {
  check_positive_finite("Number of successes parameter", r);
  check_positive_finite("Prior success parameter", alpha);
  check_positive_finite("Prior failure parameter", beta);
}

real beta_neg_binomial_log_kernel(real n, real r, real alpha, real beta) {
  return lbeta(n + r, alpha + beta) - lbeta(r, alpha) + log_rising_ratio(beta, n) + n * log(beta);
}

real beta_neg_binomial_lpmf(int n, real r, real alpha, real beta) {
  check_nonnegative("Failures variable", n);
  check_beta_neg_binomial(r, alpha, beta);
  real lp = 0;
  if (keeps__()) lp -= lgamma(n + 1.0);
  if (keeps__(r, alpha, beta)) lp += beta_neg_binomial_log_kernel(n, r, alpha, beta);
  return lp;
}

// The log of P(N <= n) / P(N = n).
real beta_neg_binomial_log_head_ratio(int n, real r, real alpha, real beta) {
  real log_ratio = 0;
  for (k in 0:(n - 1)) log_ratio = log1p_exp(log_ratio + log((k + 1) / (k + r) * (k + r + alpha + beta) / (k + beta)));
  return log_ratio;
}

// P(N >= n) / P(N = n) is S(n, 1), where S(k, d) = 3F2(1, k + r, k + beta; k + d, k + c; 1) and c = r + alpha + beta.
// Its own series converges only like a power. Of two recurrences, each step takes the one that shrinks the rest more:
//   S(k, d) = 1 + (k + r) (k + beta) / ((k + d) (k + c)) S(k + 1, d)
//   S(k, d) = (k + c - 1) / s + (r - d) (beta - d) / (s (k + d)) S(k, d + 1),  with s = alpha + d - 1
real beta_neg_binomial_tail_ratio(real n, real r, real alpha, real beta) {
  real c = r + alpha + beta;
  real k = n;
  real d = 1;
  real total = 0;
  real weight = 1;
  real bound = 1;  // on the weight and on its derivatives, which outlive it if r or beta is a whole number
  while (bound * (k + c) > 1e-17 * (alpha + d - 1) * total) {
    real s = alpha + (d - 1);
    real along_k = (k + r) / (k + d) * (k + beta) / (k + c);
    real along_d = fmax(abs(r - d), 1) / s * fmax(abs(beta - d), 1) / (k + d);
    if (along_k < along_d && (along_k < 0.9 || along_d > 1)) {
      total += weight;
      weight *= along_k;
      k += 1;
      bound *= detach__(along_k);
    } else {
      total += weight * (k + c - 1) / s;
      weight *= (r - d) / s * (beta - d) / (k + d);
      d += 1;
      bound *= detach__(along_d);
    }
  }
  return total;
}

real beta_neg_binomial_log_tail(int survival, int n, real r, real alpha, real beta) {
  check_beta_neg_binomial(r, alpha, beta);
  if (n < 0) return log_tail_below_support(survival);
  int above = n + 1.0 > r * beta / alpha;
  real edge = above ? n + 1.0 : n;
  real log_p = beta_neg_binomial_log_kernel(edge, r, alpha, beta) - lgamma(edge + 1);
  log_p += above ? log(beta_neg_binomial_tail_ratio(edge, r, alpha, beta))
                 : beta_neg_binomial_log_head_ratio(n, r, alpha, beta);
  return log_complement_if(survival != above, log_p);
}

real beta_neg_binomial_cdf(int n, real r, real alpha, real beta) {
  return exp(beta_neg_binomial_log_tail(0, n, r, alpha, beta));
}

real beta_neg_binomial_lcdf(int n, real r, real alpha, real beta) {
  return beta_neg_binomial_log_tail(0, n, r, alpha, beta);
}

real beta_neg_binomial_lccdf(int n, real r, real alpha, real beta) {
  return beta_neg_binomial_log_tail(1, n, r, alpha, beta);
}

int beta_neg_binomial_rng(real r, real alpha, real beta) {
  check_beta_neg_binomial(r, alpha, beta);
  return gamma_poisson_rng(r, -beta_log_odds_rng(alpha, beta));
}
